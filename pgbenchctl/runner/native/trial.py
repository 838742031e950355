"""A trial runs one test on the arms that are up. It warms them, then alternates in slices."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.clients.crowd import Crowd, Effort
from pgbenchctl.runner.cluster import counters, query_plans
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.host.stolen_time import Meter, metering
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup, SlicedTrial
from pgbenchctl.runner.native.client import Client
from pgbenchctl.runner.native.crowding import CrowdClient
from pgbenchctl.runner.native.job import Job
from pgbenchctl.runner.native.pool import ClientPool, Clients
from pgbenchctl.runner.native.tally import Tally
from pgbenchctl.runner.native.traffic import WindowTrial

T = TypeVar("T")

# Events are made in batches that are small enough to stay in the CPU's cache until they are sent.
VALUES_PER_BATCH = 4000
# A client of a crowd has so many events ready for each one that it is expected to send.
_STOCK_PER_EVENT = 2
SHORTEST_CROWD_SLICE_SECONDS = 0.05


def measurement_of(job: Job, total: Tally, elapsed_ns: int) -> Measurement:
    return Measurement(
        work=job.work(total),
        seconds=elapsed_ns / 1e9,
        counters={
            "events": total.events,
            "rows": total.rows,
            "ignored_errors": total.ignored_errors,
            "client_cpu_seconds": total.client_cpu_ns / 1e9,
            "untimed_cpu_seconds": total.untimed_cpu_ns / 1e9,
            "client_switches": total.client_switches,
            "latency_seconds": sum(total.statement_ns.values()) / 1e9,
        },
        latency_ms=total.latencies.percentiles_ms(),
        statement_seconds={label: ns / 1e9 for label, ns in total.statement_ns.items()},
        untimed_seconds=total.untimed_ns / 1e9,
    )


@dataclass
class Trial(SlicedTrial):
    """In a Trial, each client runs an exact count of events. That is how one client is timed."""

    clients: Clients
    job: Job
    journal: Journal
    events_drawn: int = 0
    # By arm, these are the pids of its backends and the time of its slices.
    _backends: dict[str, list[int]] = field(default_factory=dict)
    _elapsed_ns: Counter[str] = field(default_factory=Counter)
    _stolen_seconds: dict[str, float] = field(default_factory=dict)
    _meter: Meter = field(default_factory=Meter)

    def _call(self, method: Callable[..., T], *arguments: object) -> list[T]:
        return self.clients.call(self.job.clients, method, *arguments)

    def _surplus(self, arm: str, events: int) -> int:
        """Return how many extra events this arm runs for so many ordinary ones."""
        return round(self.quota.surplus.get(arm, 0) * events)

    def _run_whole_events(
        self, done: int, count: int, orders: Iterator[list[str]], elapsed: Counter[str]
    ) -> None:
        """Run one batch, in which any surplus events follow the `count` that all arms run."""
        per_slice = self.quota.events_per_slice
        for start in range(0, count, per_slice):
            stop = min(count, start + per_slice)
            for arm in next(orders):
                with self.lineup.guarding(arm):
                    extra = [self._surplus(arm, done + place) for place in (0, start, stop)]
                    surplus_span = count + extra[1] - extra[0], count + extra[2] - extra[0]
                    self._meter.begin(arm)
                    taken = sum(self._call(Client.run, arm, (start, stop), surplus_span))
                    self._meter.end(arm, taken)
                    elapsed[arm] += taken

    def _alternate_suspending(self, events: int, slice_seconds: float) -> Counter[str]:
        """Run the events on a single client, in slices that can end within a query."""
        elapsed: Counter[str] = Counter()

        def run_slice(arm: str) -> bool:
            self._meter.begin(arm)
            ((taken, done),) = self.clients.call(1, Client.resume, arm, slice_seconds)
            self._meter.end(arm, taken)
            elapsed[arm] += taken
            return done

        with processes.real_time_priority():
            # The arms wait for each other after each event. Else the slower one would end alone.
            for _ in range(events):
                self._call(Client.generate, 1, False)
                self.lineup.until_done(self.lineup.servers, run_slice)
        self.events_drawn += events
        return elapsed

    def _alternate(self, events: int, settling: bool = False) -> Counter[str]:
        """Run the same events on each arm, a slice at a time. Return each arm's nanoseconds."""
        per_slice = self.quota.events_per_slice
        slices_per_batch = VALUES_PER_BATCH // (self.job.event_size * per_slice)
        per_batch = events if settling else max(1, slices_per_batch) * per_slice
        elapsed: Counter[str] = Counter()
        orders = self.lineup.steady_orders(math.ceil(events / per_slice))
        if per_slice == 1:
            # With such long events, a steady order was measured to be the noisier one.
            orders = iter(self.lineup.next_order, None)
        for first in range(0, events, per_batch):
            count = min(per_batch, events - first)
            spare = math.ceil(count * max(self.quota.surplus.values(), default=0))
            self._call(Client.generate, count + spare, settling)
            self._run_whole_events(first, count, orders, elapsed)
        self.events_drawn += events * self.job.clients
        return elapsed

    def _prepare(self, arm: str) -> list[int]:
        """Prepare the test's statements on this arm, and return the pids of its backends."""
        self._call(Client.prepare, arm)
        if self.quota.suspend_after_seconds:
            self._call(Client.lift_timeouts, arm)
        return self._call(Client.backend_pid, arm)

    def _counters(self, arm: str) -> dict[str, float]:
        self._call(Client.flush_statistics, arm)
        server = self.lineup.servers[arm]
        return counters.read(server, self._backends[arm]) | self.job.own_counters(server)

    def _warm_up(self, events: int) -> None:
        self._alternate(events)

    def _warm(self) -> None:
        if self.job.settling_events:
            self._alternate(self.job.settling_events, settling=True)
        self._warm_up(self.job.warm_up_events(self.quota.events))
        # The warm-up's tallies are thrown away.
        self._call(Client.take_tallies)

    def _run_timed(self) -> None:
        servers = self.lineup.servers
        pids = {arm: (servers[arm].pid, self._backends[arm][0]) for arm in self.lineup.live()}
        with metering(pids) if self.quota.pinned else nullcontext(Meter()) as self._meter:
            if slice_seconds := self.quota.suspend_after_seconds:
                self._elapsed_ns = self._alternate_suspending(self.quota.events, slice_seconds)
            else:
                self._elapsed_ns = self._alternate(self.quota.events)
            self._stolen_seconds = self._meter.stolen_seconds()

    @cached_property
    def _tallies(self) -> list[dict[str, Tally]]:
        """These are each client's tallies by arm, which can be taken only once."""
        return self._call(Client.take_tallies)

    def _measurement(self, arm: str) -> Measurement:
        total = Tally()
        for by_arm in self._tallies:
            total.merge(by_arm[arm])
        (plans,) = self.clients.call(1, Client.plans, arm)
        measurement = measurement_of(self.job, total, self._elapsed_ns[arm])
        measurement.stolen_seconds = self._stolen_seconds.get(arm)
        measurement.plans = query_plans.keep(self.journal, arm, self.job.test.name, plans)
        return measurement

    def run(self) -> dict[str, Measurement]:
        self._call(Client.assign, self.job)
        self._backends = self.lineup.on_each(self._prepare)
        return self._run_phases([pid for pids in self._backends.values() for pid in pids])


class CrowdTrial(Trial):
    """In a CrowdTrial several clients stay at work for the whole of each turn."""

    @cached_property
    def _crowd(self) -> Crowd:
        return Crowd(self.lineup, self.quota, self.job.clients, self._give_turn)

    def _give_turn(self, arm: str, seconds: float, events: int) -> list[Effort]:
        self._call(CrowdClient.stock, arm, _STOCK_PER_EVENT * events + 2)
        self.clients.phases.reset(self.job.clients)
        return self._call(CrowdClient.take_turn, arm, seconds, events)

    def _warm_up(self, events: int) -> None:
        self._call(CrowdClient.begin_stream)
        self._crowd.warm(max(1, events))

    def _run_timed(self) -> None:
        self._crowd.run()
        self.events_drawn += max(self._call(CrowdClient.events_used)) * self.job.clients

    def _measurement(self, arm: str) -> Measurement:
        counted, crowd = super()._measurement(arm), self._crowd
        totals = {name: crowd.scaled(arm, total) for name, total in counted.counters.items()}
        totals["ignored_errors"] = counted.counters["ignored_errors"]
        totals["untimed_cpu_seconds"] = counted.counters["untimed_cpu_seconds"] * crowd.share(arm)
        by_label = counted.statement_seconds.items()
        seconds = crowd.seconds(arm)
        if self.job.has_untimed_parts:
            # The rate is the one that the clients would reach without those parts.
            seconds = totals["latency_seconds"] / self.job.clients
        return replace(
            counted,
            work=crowd.scaled(arm, counted.work or 0),
            seconds=seconds,
            untimed_seconds=max(0, crowd.seconds(arm) - seconds),
            counters=totals,
            statement_seconds={label: crowd.scaled(arm, total) for label, total in by_label},
            share=crowd.share(arm),
        )


def trial_of(
    lineup: Lineup, quota: Quota, pool: ClientPool, job: Job, journal: Journal
) -> Trial | WindowTrial:
    if quota.window:
        # The window has clients of its own, and the server may have no room for both.
        pool.close()
        return WindowTrial(lineup, quota.window, job, journal, pool.conninfos)
    kind = Trial if job.clients == 1 else CrowdTrial
    return kind(lineup, quota, pool.serving(job.clients), job, journal)
