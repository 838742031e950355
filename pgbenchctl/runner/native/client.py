"""A client has a connection to each arm that is up, and runs the timed loop."""

import itertools
import time
from collections import defaultdict

from psycopg import pq

from pgbenchctl.runner.cluster import counters, sql
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.native.job import Job
from pgbenchctl.runner.native.suspension import SuspendableRun
from pgbenchctl.runner.native.tally import Tally


class Client:
    def __init__(self, index: int, conninfos: dict[str, str]) -> None:
        self._index = index
        self._connections = {
            arm: sql.connect_client(conninfo) for arm, conninfo in conninfos.items()
        }
        self._events: list[object] = []
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        # Each slice has its arm and its clock readings, which are tallied outside the timed part.
        self._slices: list[tuple[str, list[int]]] = []
        self._suspended: dict[str, SuspendableRun] = {}

    def backend_pid(self, arm: str) -> int:
        return self._connections[arm].backend_pid

    def is_connected(self, arm: str) -> bool:
        return self._connections[arm].status == pq.ConnStatus.OK

    def execute(self, arm: str, statement: str) -> None:
        sql.query(self._connections[arm], statement)

    def flush_statistics(self, arm: str) -> None:
        """Report this session's counts now, or an idle one would do so during some later test."""
        if self._connections[arm].server_version >= counters.EXACT_STATISTICS:
            self.execute(arm, counters.FLUSH_STATISTICS)

    def lift_timeouts(self, arm: str) -> None:
        """Lift the limits on running time, until the next test is prepared.

        They must not apply to the warm-up, or to a query whose clock runs on while it is suspended.
        """
        self.execute(arm, sql.set_timeouts("'0'", *sql.RUNNING_TIMEOUTS))

    def assign(self, job: Job) -> None:
        self._job, self._sender = job, job.sender(self._index)

    def prepare(self, arm: str) -> None:
        self._sender.prepare(self._connections[arm])

    def generate(self, count: int, settling: bool) -> None:
        """Make the events that the next slices of every arm will send."""
        cpu_before = time.process_time_ns()
        self._count_slices()
        self._events = self._sender.make(count, settling)
        for arm in self._connections:
            self._tallies[arm].untimed_cpu_ns += time.process_time_ns() - cpu_before

    def run(self, arm: str, *spans: tuple[int, int], counted: bool = True) -> int:
        """Send these spans of the generated events, and return the nanoseconds that were timed."""
        tally = self._tallies[arm] if counted else Tally()
        events = itertools.chain(*(self._events[start:stop] for start, stop in spans))
        switches_before = processes.own_context_switches()
        cpu_before = time.process_time_ns()
        stamps = self._sender.send(self._connections[arm], events, tally)
        tally.client_cpu_ns += time.process_time_ns() - cpu_before
        tally.client_switches += processes.own_context_switches() - switches_before
        if counted:
            self._slices.append((arm, stamps))
        return stamps[-1] - stamps[0]

    def resume(self, arm: str, slice_seconds: float) -> tuple[int, bool]:
        """Work on the generated events for one slice, stopping mid-query if need be.

        Return the nanoseconds taken, and whether the events are done.
        """
        run = self._suspended.pop(arm, None) or SuspendableRun(
            self._connections[arm],
            [step for event in self._events for step in self._sender.steps(event)],
        )
        tally = self._tallies[arm]
        switches_before = processes.own_context_switches()
        with self._sender.executing(self._connections[arm]):
            elapsed = run.resume(slice_seconds)
        tally.client_switches += processes.own_context_switches() - switches_before
        if run.finished:
            tally.rows += run.rows
            tally.client_cpu_ns += run.reading_cpu_ns
            tally.untimed_ns += run.untimed_ns
            self._slices.append((arm, run.stamps))
        else:
            self._suspended[arm] = run
        return elapsed, run.finished

    def _count_slices(self) -> None:
        for arm, stamps in self._slices:
            self._tallies[arm].add_slice(stamps, self._sender.labels)
        self._slices.clear()

    def take_tallies(self) -> dict[str, Tally]:
        self._count_slices()
        tallies, self._tallies = dict(self._tallies), defaultdict(Tally)
        return tallies

    def plans(self, arm: str) -> dict[str, FoundPlan]:
        plans = self._sender.plans(self._connections[arm])
        self.flush_statistics(arm)
        return plans

    def close(self) -> None:
        for connection in self._connections.values():
            connection.finish()
