"""One test on the arms that are up: warm it, then alternate between the arms in slices."""

from __future__ import annotations

import math
import random
import time
from collections import Counter
from contextlib import nullcontext

from pgbenchctl.engines.native.driver.client import Assignment, Client
from pgbenchctl.engines.native.driver.clients import Team
from pgbenchctl.engines.native.driver.tally import Tally
from pgbenchctl.runner.clients.events import values_per_event
from pgbenchctl.runner.cluster import counters, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.driver import Measurement, Quota
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup

# Ready-made events should stay in the CPU's cache until they are sent.
VALUES_PER_BATCH = 4000


class Trial:
    def __init__(
        self, team: Team, servers: list[Server], job: Assignment, quota: Quota, order: random.Random
    ) -> None:
        self._team = team
        self._servers = {server.arm.id: server for server in servers}
        self._job = job
        self._quota = quota
        self._lineup = Lineup(list(self._servers), order, SqlError)
        self._backends: dict[str, list[int]] = {}
        self.events_drawn = 0

    def _surplus(self, arm: str, events: int) -> int:
        return round(self._quota.surplus.get(arm, 0) * events)

    def _in_whole_events(self, done: int, count: int, elapsed: Counter[str]) -> None:
        """Any surplus events follow the `count` that all arms run."""
        call, clients, per_slice = self._team.call, self._job.clients, self._quota.events_per_slice
        for start in range(0, count, per_slice):
            for arm in self._lineup.next_order():
                with self._lineup.guarding(arm):
                    stop = min(count, start + per_slice)
                    extra = [self._surplus(arm, done + each) for each in (0, start, stop)]
                    more = count + extra[1] - extra[0], count + extra[2] - extra[0]
                    clocks = call(clients, Client.run, arm, (start, stop), more)
                    elapsed[arm] += max(c[1] for c in clocks) - min(c[0] for c in clocks)

    def _by_suspending(self, slice_seconds: float, elapsed: Counter[str]) -> None:
        finished: set[str] = set()
        while self._servers.keys() - finished - self._lineup.errors.keys():
            for arm in (each for each in self._lineup.next_order() if each not in finished):
                with self._lineup.guarding(arm):
                    ((taken, done),) = self._team.call(1, Client.resume, arm, slice_seconds)
                    elapsed[arm] += taken
                    if done:
                        finished.add(arm)

    def _alternate(self, events: int, each_table_in_turn: bool = False) -> Counter[str]:
        """Run the same events on each arm, a slice at a time. Returns each arm's nanoseconds."""
        per_slice = self._quota.events_per_slice
        slices_per_batch = VALUES_PER_BATCH // (values_per_event(self._job.test) * per_slice)
        per_batch = events if each_table_in_turn else max(1, slices_per_batch) * per_slice
        elapsed: Counter[str] = Counter()
        for first in range(0, events, per_batch):
            count = min(per_batch, events - first)
            spare = math.ceil(count * max(self._quota.surplus.values(), default=0))
            self._team.call(self._job.clients, Client.generate, count + spare, each_table_in_turn)
            if self._quota.suspend_after_seconds:
                self._by_suspending(self._quota.suspend_after_seconds, elapsed)
            else:
                self._in_whole_events(first, count, elapsed)
        self.events_drawn += events * self._job.clients
        return elapsed

    def _counters(self) -> dict[str, dict[str, float]]:
        found = {}
        for arm in self._lineup.live():
            server = self._servers[arm]
            with self._lineup.guarding(arm):
                if server.version_number >= counters.EXACT_STATISTICS:
                    self._team.call(
                        self._job.clients, Client.execute, arm, counters.FLUSH_STATISTICS
                    )
                found[arm] = counters.read(server, self._backends[arm])
        return found

    def _warm(self) -> None:
        job = self._job
        if job.prepared and not all(each["plain_text"] for each in job.test["statements"]):
            settling = query_plans.EXECUTIONS_TO_SETTLE * job.dataset["tables"]
            self._alternate(settling, each_table_in_turn=True)
        self._alternate(self._quota.events // 10)
        self._team.call(job.clients, Client.take_tallies)

    def run(self, journal: Journal) -> dict[str, Measurement]:
        call, clients = self._team.call, self._job.clients
        call(clients, Client.assign, self._job)
        for arm in self._lineup.live():
            with self._lineup.guarding(arm):
                call(clients, Client.lift_timeouts, arm, bool(self._quota.suspend_after_seconds))
                call(clients, Client.prepare, arm)
                self._backends[arm] = call(clients, Client.backend_pid, arm)
        backends = [pid for pids in self._backends.values() for pid in pids]
        with processes.sharing_a_core(backends) if self._quota.pinned else nullcontext():
            self._warm()
            before = self._counters()
            began = time.monotonic()
            elapsed = self._alternate(self._quota.events)
            window = began, time.monotonic()
            after = self._counters()
        tallies = call(clients, Client.take_tallies)

        measured = {}
        for arm in self._lineup.live():
            total = Tally()
            for each in tallies:
                total.merge(each[arm])
            with self._lineup.guarding(arm):
                measured[arm] = self._measurement(total, elapsed[arm])
                measured[arm].counters.update(counters.growth(before[arm], after[arm]))
                measured[arm].window = window
                plans = call(1, Client.plans, arm)[0]
                measured[arm].plans = query_plans.keep(journal, arm, self._job.test["name"], plans)
        return measured | self._lineup.failures()

    def _measurement(self, tally: Tally, elapsed_ns: int) -> Measurement:
        counts_rows = self._job.test["unit"] == "rows/s"
        return Measurement(
            work=tally.events * self._job.dataset["rows"] if counts_rows else tally.queries,
            seconds=elapsed_ns / 1e9,
            counters={
                "events": tally.events,
                "rows": tally.rows,
                "ignored_errors": tally.ignored_errors,
                "client_cpu_seconds": tally.client_cpu_ns / 1e9,
                "untimed_cpu_seconds": tally.untimed_cpu_ns / 1e9,
                "client_switches": tally.client_switches,
            },
            latency_ms=tally.latency_ms(),
            statement_seconds={label: ns / 1e9 for label, ns in tally.statement_ns.items()},
        )
