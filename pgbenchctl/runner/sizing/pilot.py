"""The pilot turns seconds into counts of events, so that all arms and rounds do the same work."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from pgbenchctl.model.schedule import Case, Quota, Schedule
from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.bench import Bench, Quotas, Stage
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Measurement, SlicingDriver
from pgbenchctl.runner.host.capacity import Footprint

_LONGEST_TRIAL_SECONDS = 1.0
# A test with several clients gets at least so many slices.
_FEWEST_SLICES = 4


@dataclass
class Pace:
    """A Pace is the worst that any arm did in a test."""

    seconds_per_event: float = 0.0
    wal_bytes_per_event: float = 0.0
    # This is set if parallel workers took part.
    has_workers: bool = False
    wrote: bool = False
    statement_seconds: dict[str, float] = field(default_factory=dict)

    def include(self, measurement: Measurement, events: int) -> None:
        counters, seconds = measurement.counters, measurement.seconds or 0.0
        self.seconds_per_event = max(self.seconds_per_event, seconds / events)
        self.wal_bytes_per_event = max(self.wal_bytes_per_event, counters["wal_bytes"] / events)
        self.has_workers |= any("Gather" in plan.shape for plan in measurement.plans.values())
        self.has_workers |= bool(counters.get("worker_cpu_seconds"))
        self.wrote |= bool(counters.get("writing_transactions"))
        for label, statement in measurement.statements.items():
            known = self.statement_seconds.get(label, 0.0)
            self.statement_seconds[label] = max(known, statement.seconds or 0.0)


class Pilot:
    """The slowest arm sets the pace, so that no arm takes much longer than was asked."""

    def __init__(self, bench: Bench, driver: SlicingDriver, footprints: list[Footprint]) -> None:
        self._bench = bench
        self._plan = bench.plan
        self._driver = driver
        # This is set if other processes do some arm's reads.
        self._io_workers = any(
            footprint.settings.get("io_method") == "worker"
            for footprint in footprints
            if bench.plan.data_bytes > footprint.shared_buffers
        )
        self._paces: dict[Case, Pace] = defaultdict(Pace)

    def run(self) -> None:
        for turn in self._bench.turns(0):
            for stage in self._bench.stages(turn):
                for test, clients in stage.cases():
                    self._find_pace(stage, test, clients)

    def _find_pace(self, stage: Stage, test: Test, clients: int) -> None:
        """Run the test with more and more events, until it takes long enough to time."""
        plan, driver = self._plan, self._driver
        enough = min(plan.seconds_for(test), _LONGEST_TRIAL_SECONDS) / 3
        if clients > 1:
            enough = max(enough, driver.shortest_slice_seconds(clients) / 2)
        most = driver.most_events(test, clients) or math.inf
        fewest = driver.fewest_events(test, clients)
        events = min(fewest, plan.options.transactions or fewest)
        while True:
            quota = Quota(events, max(1, events // 8), pinned=clients == 1)
            measured = stage.measure(test, clients, quota, plan.stream("pilot", test.name, events))
            valid = [measurement for measurement in measured.values() if not measurement.invalid]
            longest = max((measurement.seconds or 0.0 for measurement in valid), default=0.0)
            if longest >= enough or events >= most or len(valid) < len(measured):
                break
            events = int(min(most, events * min(20, max(2, 1.5 * enough / longest))))
        for measurement in valid:
            self._paces[test.name, clients].include(measurement, events)

    def writing_tests(self) -> list[str]:
        return [name for (name, _), pace in self._paces.items() if pace.wrote]

    def _quota(self, test: Test, clients: int) -> Quota:
        plan, driver, pace = self._plan, self._driver, self._paces[test.name, clients]
        seconds, slice_seconds = plan.seconds_for(test), plan.options.slice_ms / 1000
        # A test that failed on every arm has no pace. The rounds will try it again, briefly.
        seconds_per_event = pace.seconds_per_event or seconds
        if clients > 1:
            shortest = driver.shortest_slice_seconds(clients)
            slice_seconds = max(slice_seconds, shortest)
            seconds = max(seconds, _FEWEST_SLICES * shortest)
        fewest = driver.fewest_events(test, clients)
        events = plan.options.transactions or max(fewest, round(seconds / seconds_per_event))
        events = min(events, driver.most_events(test, clients) or events)
        per_slice = max(1, min(events, round(slice_seconds / seconds_per_event)))
        pinned = clients == 1 and not pace.has_workers and not self._io_workers
        too_long = (
            clients == 1
            and len(plan.arms) > 1
            and self._bench.schedules.of(test) is Schedule.INTERLEAVED
            and pace.seconds_per_event > MOST_SLICES_PER_WHOLE_EVENT * slice_seconds
        )
        suspend = too_long and pinned and (driver.suspends_writes or not test.writes)
        return Quota(
            events,
            per_slice,
            pinned,
            suspend_after_seconds=slice_seconds if suspend else None,
            seconds_per_event=pace.seconds_per_event,
            statement_seconds=pace.statement_seconds if too_long else {},
        )

    def quotas(self) -> Quotas:
        return {
            (test.name, clients): self._quota(test, clients)
            for test in self._plan.tests
            for clients in self._plan.options.clients
        }

    def wal_bytes(self) -> int:
        """Return the WAL that one arm will write in a round."""
        # The extra event stands for the warm-up of a test that has only a few.
        by_test = (
            self._paces[case].wal_bytes_per_event * (quota.events + 1)
            for case, quota in self._bench.quotas.items()
        )
        return self._driver.warm_up_wal_bytes() + int(sum(by_test))
