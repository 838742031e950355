"""One step under sysbench, and the server's and host's counters over its measured part."""

from __future__ import annotations

import math
from typing import IO

from pgbenchctl.engines.sysbench.driver import output
from pgbenchctl.engines.sysbench.driver.process import Finished, Sysbench
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import hardware, processes
from pgbenchctl.runner.plan import Json


def arguments(step: Json, clients: int) -> list[str]:
    words = [f"--step={step['test']['name']}", f"--threads={clients}"]
    if step["events"]:
        return [*words, f"--events={step['events'] * clients}", "--time=0"]
    warm_up = step["warm_up_seconds"]
    seconds = warm_up + step["seconds"]
    words += [f"--time={math.ceil(seconds)}"] + [f"--deadline={seconds:.6f}"] * bool(seconds % 1)
    # It resets the counts, as --warmup-time does from 1.1 on.
    return words + [f"--report-checkpoints={warm_up}"] * bool(warm_up)


class Trial:
    def __init__(self, server: Server, step: Json, clients: int, rows: int) -> None:
        self._server = server
        self._step = step
        self._clients = clients
        self._rows = rows
        self._backends: list[int] = []
        self._at_launch = self._warmed_up = counters.read(server, [])
        self._client_cpu_when_warmed_up = 0.0

    def _watch(self, line: bytes, pid: int) -> None:
        # If the server has crashed, sysbench is about to say more of that than we could.
        try:
            if output.STARTED in line:
                # Starting and connecting are no part of an operation.
                self._client_cpu_when_warmed_up = processes.cpu_seconds(pid)
                self._warmed_up = self._at_launch | hardware.host_totals(self._server.device)
                over_tcp = "SELECT pid FROM pg_stat_activity WHERE client_addr IS NOT NULL"
                self._backends = [int(each) for (each,) in self._server.query(over_tcp)]
            elif output.WARMED_UP in line:
                self._client_cpu_when_warmed_up = processes.cpu_seconds(pid)
                self._warmed_up = counters.read(self._server, [])
        except (RunError, OSError):
            return

    def _counters(self, finished: Finished) -> dict[str, float]:
        processes.await_ends(self._backends)
        after = counters.read(self._server, [])
        grown = counters.growth(self._warmed_up, after)
        del grown["backend_cpu_seconds"]
        whole = counters.growth(self._at_launch, after)
        share = finished.reports[-1].queries / sum(each.queries for each in finished.reports)
        grown |= {name: whole[name] * share for name in counters.LAGGING if name in whole}
        client = max(0, finished.cpu_seconds - self._client_cpu_when_warmed_up)
        return grown | {"client_cpu_seconds": client}

    def _timed(self, reports: list[output.Statistics]) -> Measurement:
        final = reports[-1]
        if not (final.events and final.latency_sum_ms):
            raise RunError("sysbench finished no event")
        if self._step["test"]["unit"] == "queries/s" and final.queries_per_second:
            work, rounded = float(final.queries), final.queries_per_second
            seconds = work / rounded
        else:
            # As published, by the mean latency.
            counts_rows = self._step["test"]["unit"] == "rows/s"
            work = final.events * self._rows if counts_rows else final.queries
            rounded = final.latency_sum_ms
            seconds = rounded / 1000 / self._clients
            if len(reports) > 1:
                # A scan may have begun in the warm-up, before the counters did.
                share = min(1, (final.elapsed - reports[0].elapsed) / seconds)
                work, seconds = work * share, seconds * share
        return Measurement(work, seconds, resolution_seconds=seconds * output.ROUNDING / rounded)

    def run(self, sysbench: Sysbench, seed: list[str], kept: IO[bytes]) -> Measurement:
        words = arguments(self._step, self._clients) + seed
        finished = sysbench.run(self._server, words, kept, self._watch)
        final, measured = finished.reports[-1], self._timed(finished.reports)
        measured.latency_ms = {"p95": final.latency_p95_ms, "max": final.latency_max_ms}
        measured.counters = {"events": final.events, "ignored_errors": final.ignored_errors}
        measured.counters |= self._counters(finished)
        if self._step["test"]["family"] == "delete":
            measured.counters["missed_deletes"] = final.queries - final.writes
        return measured
