"""This module measures a window of the traffic on one server."""

import time

from pgbenchctl.model.schedule import Window
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.windows.looks import Looks
from pgbenchctl.runner.windows.record import Record
from pgbenchctl.runner.windows.traffic import Traffic

_SECONDS_BETWEEN_LOOKS = 0.1
_BACKENDS = """
    SELECT pid FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
_TIMEOUT = "SELECT setting FROM pg_settings WHERE name = 'checkpoint_timeout'"
# A checkpoint is overdue after so many of those timeouts, and so many seconds for its sync.
_MOST_TIMEOUTS, _SYNC_SECONDS = 3, 600
# A server without new WAL skips its checkpoints, so the wait for one ends after so many seconds.
_MOST_SECONDS_WITHOUT_WAL = 60


class _Watch:
    def __init__(self, server: Server, traffic: Traffic, window: Window) -> None:
        self._server, self._traffic, self._window = server, traffic, window
        self._record, self._looks = Record(), Looks(server)
        self._patience = _MOST_TIMEOUTS * int(server.query(_TIMEOUT)[0][0]) + _SYNC_SECONDS

    def _backends(self) -> list[int]:
        return [int(pid) for (pid,) in self._server.query(_BACKENDS)]

    def _counters(self, backends: list[int]) -> dict[str, float]:
        clients = self._traffic.pids()
        return counters.read(self._server, backends) | {
            "client_cpu_seconds": sum(map(processes.cpu_seconds, clients)),
            **counters.side_effects(self._server),
        }

    def _go_on(self, seconds: float) -> bool:
        """Let the traffic run so long, and return whether a checkpoint ended meanwhile."""
        self._record.add(self._traffic.take(seconds))
        return self._looks.look()

    def _let_pass(self, seconds: float) -> None:
        """Wait for so many seconds. For whole cycles, then wait until a checkpoint ends."""
        due = time.monotonic() + seconds
        while (left := due - time.monotonic()) > 0:
            self._go_on(min(left, _SECONDS_BETWEEN_LOOKS))
        while self._window.whole_cycles and not self._go_on(_SECONDS_BETWEEN_LOOKS):
            if self._looks.seconds_without_wal() > _MOST_SECONDS_WITHOUT_WAL:
                raise RunError(
                    "it stopped writing, so no checkpoint cycle can end. Make sure that it does "
                    "not use up its rows, or use --schedule serial."
                )
            if time.monotonic() > due + self._patience:
                raise RunError(f"no checkpoint ended in {self._patience} s")

    def _stop(self) -> None:
        traffic = self._traffic
        batches = traffic.stop()
        self._record.add(batches)
        if traffic.rate:
            for batch in batches:
                self._record.add_queued(batch, traffic.clients / traffic.rate)

    def _check(self) -> None:
        record, rate = self._record, self._traffic.rate
        if rate and (backlog := record.backlog_seconds()):
            raise RunError(
                f"it cannot keep up with --rate {rate}: it ran "
                f"{record.events / record.seconds:,.1f} transactions a second, and fell "
                f"{backlog:.2f} s behind. Lower --rate, or raise --clients."
            )
        if not (record.events and record.latencies.count):
            raise RunError(f"no transaction succeeded in {record.seconds:.1f} s")

    def run(self) -> Measurement:
        record = self._record
        while len(self._backends()) < self._traffic.clients:
            self._go_on(_SECONDS_BETWEEN_LOOKS / 10)
        self._let_pass(self._window.lead_seconds)
        self._looks.forget()
        backends = self._backends()
        # Each end of the window is where a reading of the counters begins, with the WAL position.
        record.start = time.time()
        before = self._counters(backends)
        self._let_pass(self._window.seconds)
        record.end = time.time()
        grown = counters.growth(before, self._counters(backends))
        self._stop()
        self._check()
        latencies = record.latencies
        grown |= {"failed_transactions": record.failures, "retries": record.retries}
        if record.rows:
            grown["rows"] = round(record.rows)
        return Measurement(
            work=record.events,
            seconds=record.seconds,
            counters={"events": record.events, **grown},
            latency_ms={"mean": latencies.total_ns / latencies.count / 1e6}
            | latencies.percentiles_ms(),
            by_second=self._looks.by_second(record),
        )


def watch(server: Server, traffic: Traffic, window: Window) -> Measurement:
    """Return what the traffic did within the window, and stop it. Its work is in events."""
    return _Watch(server, traffic, window).run()
