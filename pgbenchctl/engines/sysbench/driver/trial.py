"""A trial runs one step under sysbench, and reads the counters over its measured part."""

import math
import random
from contextlib import ExitStack, suppress
from typing import IO

from pgbenchctl.engines.sysbench.driver import output
from pgbenchctl.engines.sysbench.driver.process import Finished, Sysbench
from pgbenchctl.model.suite.statements import ProtocolStep
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.marks import marking
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import hardware, processes


def seed_option(stream: str) -> str:
    return f"--rand-seed={random.Random(stream).randrange(1, 2**31)}"


def arguments(step: ProtocolStep, clients: int, seed: str) -> list[str]:
    options = [f"--step={step.test.name}", f"--threads={clients}", seed_option(seed)]
    if step.events:
        return [*options, f"--events={step.events * clients}", "--time=0"]
    seconds = step.warm_up_seconds + step.seconds
    options.append(f"--time={math.ceil(seconds)}")
    if seconds % 1:
        options.append(f"--deadline={seconds:.6f}")
    if step.warm_up_seconds:
        # A checkpoint report resets the counts, as --warmup-time does from sysbench 1.1 on.
        options.append(f"--report-checkpoints={step.warm_up_seconds}")
    return options


class Trial:
    def __init__(self, server: Server, step: ProtocolStep, clients: int, rows: int) -> None:
        self._server = server
        self._step = step
        self._clients = clients
        self._rows = rows
        self._backends: list[int] = []
        self._at_launch = self._warmed_up = counters.read(server, [])
        self._client_cpu_when_warmed_up = 0.0
        self._until_the_end = ExitStack()

    def _watch(self, line: bytes, pid: int) -> None:
        """Take the first readings when sysbench says that it has started, or has warmed up."""
        # If the server has crashed, sysbench is about to say more of that than we could.
        with suppress(RunError, OSError):
            if output.STARTED in line:
                # Starting and connecting are no part of an operation.
                self._client_cpu_when_warmed_up = processes.cpu_seconds(pid)
                self._warmed_up = self._at_launch | hardware.host_totals(self._server.devices)
                over_tcp = "SELECT pid FROM pg_stat_activity WHERE client_addr IS NOT NULL"
                self._backends = [int(backend) for (backend,) in self._server.query(over_tcp)]
                self._until_the_end.enter_context(marking([self._server.marks], on=True))
            elif output.WARMED_UP in line:
                self._client_cpu_when_warmed_up = processes.cpu_seconds(pid)
                self._warmed_up = counters.read(self._server, [])

    def _counters(self, finished: Finished) -> dict[str, float]:
        processes.await_ends(self._backends)
        after = counters.read(self._server, [])
        grown = counters.growth(self._warmed_up, after)
        del grown["backend_cpu_seconds"]
        # Counters that lag are read over the whole run, and scaled to the measured queries.
        whole = counters.growth(self._at_launch, after)
        share = finished.reports[-1].queries / sum(report.queries for report in finished.reports)
        grown |= {name: whole[name] * share for name in counters.LAGGING if name in whole}
        client = max(0, finished.cpu_seconds - self._client_cpu_when_warmed_up)
        return grown | {"client_cpu_seconds": client}

    def _timed(self, reports: list[output.Statistics]) -> Measurement:
        final = reports[-1]
        if not (final.events and final.latency_sum_ms):
            raise RunError("sysbench finished no event")
        if self._step.test.unit == "queries/s" and final.queries_per_second:
            work, rounded = float(final.queries), final.queries_per_second
            seconds = work / rounded
        else:
            # As in the published results, this rate comes from the mean latency.
            counts_rows = self._step.test.unit == "rows/s"
            work = final.events * self._rows if counts_rows else final.queries
            rounded = final.latency_sum_ms
            seconds = rounded / 1000 / self._clients
            if len(reports) > 1:
                # A scan may have begun in the warm-up, before the counters did.
                share = min(1, (final.elapsed - reports[0].elapsed) / seconds)
                work, seconds = work * share, seconds * share
        return Measurement(work, seconds, resolution_seconds=seconds * output.ROUNDING / rounded)

    def run(self, sysbench: Sysbench, seed: str, kept: IO[bytes]) -> Measurement:
        options = arguments(self._step, self._clients, seed)
        with self._until_the_end:
            finished = sysbench.run(self._server, options, kept, self._watch)
        final, measured = finished.reports[-1], self._timed(finished.reports)
        measured.latency_ms = {"p95": final.latency_p95_ms, "max": final.latency_max_ms}
        measured.counters = {"events": final.events, "ignored_errors": final.ignored_errors}
        measured.counters |= self._counters(finished)
        if self._step.test.family == "delete":
            measured.counters["missed_deletes"] = final.queries - final.writes
        return measured
