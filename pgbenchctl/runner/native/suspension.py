"""This module cuts a query into slices, for reads too long to alternate between whole events.

A scan takes hundreds of milliseconds, and a shared machine's speed can change by half in that
time. So the backend is stopped at the end of its slice, and continued at its next. Only the
slices count as its time. A wait would go on while it is stopped, so only a backend that is on the
CPU is stopped.
"""

import select
import signal
import time
from collections import deque

from psycopg.pq.abc import PGconn

from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.native.steps import Step, last_result


class SuspendableRun:
    def __init__(self, connection: PGconn, steps: list[Step]) -> None:
        self._connection = connection
        self._backend = connection.backend_pid
        self._steps = deque(steps)
        self._in_flight = False
        self._spent_ns = 0
        # These are read after each query, from a clock that stands still while the backend does.
        self.stamps = [0]
        self.rows = 0
        self.untimed_ns = 0
        # Reading the results took this much of our CPU. The work of slicing is left out.
        self.reading_cpu_ns = 0

    @property
    def finished(self) -> bool:
        return not self._steps

    def _run_untimed(self) -> int:
        """Run the next step whole, and return the nanoseconds that it took."""
        began = time.monotonic_ns()
        self._steps.popleft().run(self._connection)
        spent = time.monotonic_ns() - began
        self.untimed_ns += spent
        return spent

    def _read_result(self) -> bool:
        """Read what the backend has sent, and return whether that ends the step."""
        connection, cpu_before = self._connection, time.process_time_ns()
        connection.consume_input()
        is_whole = not connection.is_busy()
        if is_whole and (result := last_result(connection)):
            self.rows += sql.checked(result).command_tuples or 0
        self.reading_cpu_ns += time.process_time_ns() - cpu_before
        return is_whole

    def resume(self, slice_seconds: float) -> int:
        """Run for one slice, or to the end. Return the nanoseconds that it took."""
        connection, now = self._connection, time.monotonic_ns
        started = now()
        ends = started + slice_seconds * 1e9
        # If the backend has crashed, that shows below as an error on its connection.
        processes.send_signal(self._backend, signal.SIGCONT)
        while not self.finished:
            if not self._steps[0].timed:
                untimed_ns = self._run_untimed()
                started, ends = started + untimed_ns, ends + untimed_ns
                continue
            if not self._in_flight:
                self._steps[0].start(connection)
                self._in_flight = True
            if not select.select([connection.socket], [], [], max(0, ends - now()) / 1e9)[0]:
                # The backend does not run while we have its core, so stopping it is not timed.
                interrupted = now()
                if processes.state(self._backend) != "R":
                    ends = now() + slice_seconds * 1e9
                    continue
                processes.send_signal(self._backend, signal.SIGSTOP)
                started += now() - interrupted
                break
            if self._read_result():
                self.stamps.append(self._spent_ns + now() - started)
                self._steps.popleft()
                self._in_flight = False
        elapsed = now() - started
        self._spent_ns += elapsed
        return elapsed
