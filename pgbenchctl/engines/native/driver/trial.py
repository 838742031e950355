"""A trial runs one test on the arms that are up. It warms them, then alternates in slices."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

from pgbenchctl.engines.native.driver.client import Assignment, Client
from pgbenchctl.engines.native.driver.clients import Clients
from pgbenchctl.engines.native.driver.tally import Tally
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.clients.events import values_per_event
from pgbenchctl.runner.cluster import counters, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup

T = TypeVar("T")

# Events are made in batches that are small enough to stay in the CPU's cache until they are sent.
VALUES_PER_BATCH = 4000


class Trial:
    def __init__(
        self,
        clients: Clients,
        servers: list[Server],
        job: Assignment,
        quota: Quota,
        order: random.Random,
    ) -> None:
        self._clients = clients
        self._servers = {server.arm.id: server for server in servers}
        self._job = job
        self._quota = quota
        self._lineup = Lineup(list(self._servers), order, SqlError)
        self._backends: dict[str, list[int]] = {}
        self.events_drawn = 0

    def _call(self, method: Callable[..., T], *arguments: object) -> list[T]:
        return self._clients.call(self._job.clients, method, *arguments)

    def _surplus(self, arm: str, events: int) -> int:
        """Return how many extra events this arm runs for so many ordinary ones."""
        return round(self._quota.surplus.get(arm, 0) * events)

    def _run_whole_events(self, done: int, count: int, elapsed: Counter[str]) -> None:
        """Run one batch, in which any surplus events follow the `count` that all arms run."""
        per_slice = self._quota.events_per_slice
        for start in range(0, count, per_slice):
            stop = min(count, start + per_slice)
            for arm in self._lineup.next_order():
                with self._lineup.guarding(arm):
                    extra = [self._surplus(arm, done + place) for place in (0, start, stop)]
                    surplus_span = count + extra[1] - extra[0], count + extra[2] - extra[0]
                    clocks = self._call(Client.run, arm, (start, stop), surplus_span)
                    starts, ends = zip(*clocks, strict=True)
                    elapsed[arm] += max(ends) - min(starts)

    def _run_suspending(self, slice_seconds: float, elapsed: Counter[str]) -> None:
        """Run one batch on a single client, in slices that can end within a query."""
        unfinished = set(self._servers)
        while unfinished - self._lineup.errors.keys():
            for arm in self._lineup.next_order():
                if arm not in unfinished:
                    continue
                with self._lineup.guarding(arm):
                    ((taken, done),) = self._clients.call(1, Client.resume, arm, slice_seconds)
                    elapsed[arm] += taken
                    if done:
                        unfinished.remove(arm)

    def _alternate(self, events: int, each_table_in_turn: bool = False) -> Counter[str]:
        """Run the same events on each arm, a slice at a time. Return each arm's nanoseconds."""
        per_slice = self._quota.events_per_slice
        slices_per_batch = VALUES_PER_BATCH // (values_per_event(self._job.test) * per_slice)
        per_batch = events if each_table_in_turn else max(1, slices_per_batch) * per_slice
        elapsed: Counter[str] = Counter()
        for first in range(0, events, per_batch):
            count = min(per_batch, events - first)
            spare = math.ceil(count * max(self._quota.surplus.values(), default=0))
            self._call(Client.generate, count + spare, each_table_in_turn)
            if self._quota.suspend_after_seconds:
                self._run_suspending(self._quota.suspend_after_seconds, elapsed)
            else:
                self._run_whole_events(first, count, elapsed)
        self.events_drawn += events * self._job.clients
        return elapsed

    def _prepare(self, arm: str) -> list[int]:
        """Prepare the test's statements on this arm, and return the pids of its backends."""
        self._call(Client.lift_timeouts, arm, bool(self._quota.suspend_after_seconds))
        self._call(Client.prepare, arm)
        return self._call(Client.backend_pid, arm)

    def _counters(self, arm: str) -> dict[str, float]:
        server = self._servers[arm]
        if server.version_number >= counters.EXACT_STATISTICS:
            self._call(Client.execute, arm, counters.FLUSH_STATISTICS)
        return counters.read(server, self._backends[arm])

    def _warm(self) -> None:
        job = self._job
        if job.prepared and not all(statement.plain_text for statement in job.test.statements):
            settling = query_plans.EXECUTIONS_TO_SETTLE * job.dataset.tables
            self._alternate(settling, each_table_in_turn=True)
        self._alternate(self._quota.events // 10)
        # The warm-up's tallies are thrown away.
        self._call(Client.take_tallies)

    def run(self, journal: Journal) -> dict[str, Measurement]:
        lineup = self._lineup
        self._call(Client.assign, self._job)
        self._backends = lineup.on_each(self._prepare)
        backends = [pid for pids in self._backends.values() for pid in pids]
        with processes.sharing_a_core(backends) if self._quota.pinned else nullcontext():
            self._warm()
            before = lineup.on_each(self._counters)
            began = time.monotonic()
            elapsed = self._alternate(self._quota.events)
            window = began, time.monotonic()
            after = lineup.on_each(self._counters)
        tallies = self._call(Client.take_tallies)

        def conclude(arm: str) -> Measurement:
            measured = self._measurement([by_arm[arm] for by_arm in tallies], elapsed[arm])
            measured.counters |= counters.growth(before[arm], after[arm])
            measured.window = window
            (plans,) = self._clients.call(1, Client.plans, arm)
            measured.plans = query_plans.keep(journal, arm, self._job.test.name, plans)
            return measured

        return lineup.on_each(conclude) | lineup.failures()

    def _measurement(self, tallies: list[Tally], elapsed_ns: int) -> Measurement:
        total = Tally()
        for tally in tallies:
            total.merge(tally)
        counts_rows = self._job.test.unit == "rows/s"
        return Measurement(
            work=total.events * self._job.dataset.rows if counts_rows else total.queries,
            seconds=elapsed_ns / 1e9,
            counters={
                "events": total.events,
                "rows": total.rows,
                "ignored_errors": total.ignored_errors,
                "client_cpu_seconds": total.client_cpu_ns / 1e9,
                "untimed_cpu_seconds": total.untimed_cpu_ns / 1e9,
                "client_switches": total.client_switches,
            },
            latency_ms=total.latency_ms(),
            statement_seconds={label: ns / 1e9 for label, ns in total.statement_ns.items()},
        )
