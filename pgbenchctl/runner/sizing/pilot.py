"""The pilot turns seconds into counts of events, so that all arms and rounds do the same work."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from pgbenchctl.model.schedule import Case, Quota, Schedule
from pgbenchctl.model.suite.base import Test
from pgbenchctl.model.units import MB
from pgbenchctl.runner.bench import Bench, Quotas, Stage
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Measurement, SlicingDriver
from pgbenchctl.runner.errors import RunError

_LONGEST_TRIAL_SECONDS = 1.0
# A test with several clients gets at least so many slices.
_FEWEST_SLICES = 4
# A crowd spends about two events on leading in and out, so a slice should last for many more.
_LONGEST_EVENTS_PER_SLICE = 10
# A sample must run each statement often enough, since a rare one may take most of the time.
_EXECUTIONS_OF_THE_RAREST = 6
# For that it may grow to this multiple of its seconds, if the statement has this share of the time.
_MOST_GROWTH, _SHARE_WORTH_GROWING = 10, 0.02
# A backend reads a few pages of the catalogs, and of its own binary, at any time.
_STRAY_BUFFER_READS, _STRAY_DISK_BYTES = 128, MB


def _seconds_spent(measurement: Measurement) -> float:
    return measurement.own_seconds + measurement.untimed_seconds


@dataclass
class Pace:
    """A Pace is the worst that any arm did in a test."""

    seconds_per_event: float = 0.0
    wal_bytes_per_event: float = 0.0
    # This is set if parallel workers took part.
    has_workers: bool = False
    # These are set if it read into shared buffers, and if it had to go to the disk for anything.
    missed_buffers: bool = False
    read_the_disk: bool = False
    wrote: bool = False
    statement_seconds: dict[str, float] = field(default_factory=dict)
    # The rarest statement that takes a share of the time runs once in so many events.
    events_per_execution: float = 1.0

    def include(self, measurement: Measurement, events: int, clients: int) -> None:
        counters, seconds = measurement.counters, _seconds_spent(measurement)
        self.seconds_per_event = max(self.seconds_per_event, seconds / events)
        self.wal_bytes_per_event = max(self.wal_bytes_per_event, counters["wal_bytes"] / events)
        self.has_workers |= any("Gather" in plan.shape for plan in measurement.plans.values())
        self.has_workers |= bool(counters.get("worker_cpu_seconds"))
        self.missed_buffers |= counters.get("buffer_reads", 0) > _STRAY_BUFFER_READS
        self.read_the_disk |= counters.get("disk_read_bytes", 0) > _STRAY_DISK_BYTES
        self.wrote |= bool(counters.get("writing_transactions"))
        for label, statement in measurement.statements.items():
            known = self.statement_seconds.get(label, 0.0)
            self.statement_seconds[label] = max(known, statement.seconds or 0.0)
            executions = statement.counters["executions"]
            if executions * (statement.seconds or 0) > _SHARE_WORTH_GROWING * seconds * clients:
                self.events_per_execution = max(self.events_per_execution, events / executions)


class Pilot:
    """The slowest arm sets the pace, so that no arm takes much longer than was asked."""

    def __init__(self, bench: Bench, driver: SlicingDriver) -> None:
        self._bench = bench
        self._plan = bench.plan
        self._driver = driver
        self._footprints = bench.footprints
        self._paces: dict[Case, Pace] = defaultdict(Pace)
        self._errors: list[str] = []
        self._any_succeeded = False

    def run(self) -> None:
        for turn in self._bench.turns(0):
            for stage in self._bench.stages(turn):
                for test, clients in stage.cases():
                    self.find_pace(stage, test, clients)
        if not self._any_succeeded and not self._errors:
            raise RunError("every test is absent from every arm", "add an arm that is new enough")
        if not self._any_succeeded:
            raise RunError(f"no arm can run {self._errors[0]}", "correct that, and sweep again")

    def find_pace(self, stage: Stage, test: Test, clients: int) -> dict[str, Measurement]:
        """Run the test with ever more events until it is long enough. Return its last trial."""
        plan, driver = self._plan, self._driver
        enough = min(plan.seconds_for(test), _LONGEST_TRIAL_SECONDS) / 3
        if clients > 1:
            enough = max(enough, driver.shortest_slice_seconds(clients) / 2)
        fewest = driver.fewest_events(test, clients)
        events = min(fewest, plan.options.transactions or fewest)
        has_run = False
        while True:
            slices = 8 if clients == 1 else 2
            quota = Quota(events, max(1, events // slices), pinned=clients == 1)
            seed = plan.stream("pilot", test.name, events)
            measured = stage.measure(test, clients, quota, seed)
            if has_run and any(measurement.invalid for measurement in measured.values()):
                # The last trial's writes may be to blame. After a failure, the data is fresh.
                measured = stage.measure(test, clients, quota, seed)
            has_run = True
            valid = [measurement for measurement in measured.values() if measurement.seconds]
            failed = any(measurement.invalid for measurement in measured.values())
            longest = max(map(_seconds_spent, valid), default=0.0)
            # Only a trial may have shown that the test uses its values up.
            most = driver.most_events(test, clients) or math.inf
            if failed or not valid or longest >= enough or events >= most:
                break
            events = int(min(most, events * min(20, max(2, 1.5 * enough / longest))))
        for measurement in valid:
            self._paces[test.name, clients].include(measurement, events, clients)
        self._any_succeeded |= bool(valid) or any(own.plans for own in measured.values())
        self._errors += [f"{test.name}: {own.invalid}" for own in measured.values() if own.invalid]
        return measured

    def writing_tests(self) -> list[str]:
        return [name for (name, _), pace in self._paces.items() if pace.wrote]

    def _reads_by(self, method: str, pace: Pace) -> bool:
        """Tell if some arm has this io_method, and reads into its shared buffers."""
        return any(
            pace.missed_buffers or self._plan.data_bytes > footprint.shared_buffers
            for footprint in self._footprints
            if footprint.settings.get("io_method") == method
        )

    def _may_be_pinned(self, test: Test, pace: Pace) -> bool:
        """Tell if a single client may share a core with its backend."""
        # Pinning shortens each round trip, which would overstate the cost of waiting for a commit.
        commits_wait = (
            test.writes
            and self._bench.schedules.of(test) is not Schedule.INTERLEAVED
            and any(footprint.commits_synchronously for footprint in self._footprints)
        )
        return not (commits_wait or pace.has_workers or self._reads_by("worker", pace))

    def _may_be_stopped(self, test: Test, pace: Pace) -> bool:
        """Tell if a stopped backend gets nothing done. The kernel and the disk do not stop."""
        if not self._driver.may_suspend(test):
            return False
        direct = any(footprint.settings.get("debug_io_direct") for footprint in self._footprints)
        return not (direct or pace.read_the_disk or self._reads_by("io_uring", pace))

    def _events(self, test: Test, clients: int, seconds: float) -> int:
        pace, driver = self._paces[test.name, clients], self._driver
        # A test that failed on every arm has no pace. The rounds will try it again, briefly.
        in_the_seconds = seconds / (pace.seconds_per_event or seconds)
        events = max(driver.fewest_events(test, clients), round(in_the_seconds))
        if pace.events_per_execution * clients > 2:
            wanted = _EXECUTIONS_OF_THE_RAREST * pace.events_per_execution
            events = max(events, round(min(wanted, _MOST_GROWTH * in_the_seconds)))
        events = self._plan.options.transactions or events
        return min(events, driver.most_events(test, clients) or events)

    def _quota(self, test: Test, clients: int) -> Quota:
        plan, pace = self._plan, self._paces[test.name, clients]
        seconds, slice_seconds = plan.seconds_for(test), plan.options.slice_ms / 1000
        if clients > 1:
            shortest = self._driver.shortest_slice_seconds(clients)
            longest_event = max([pace.seconds_per_event, *pace.statement_seconds.values()])
            slice_seconds = max(slice_seconds, shortest, _LONGEST_EVENTS_PER_SLICE * longest_event)
            seconds = max(seconds, _FEWEST_SLICES * shortest)
        events = self._events(test, clients, seconds)
        per_slice = max(1, min(events, round(slice_seconds / (pace.seconds_per_event or seconds))))
        pinned = clients == 1 and self._may_be_pinned(test, pace)
        too_long = (
            clients == 1
            and len(plan.arms) > 1
            and self._bench.schedules.of(test) is Schedule.INTERLEAVED
            and pace.seconds_per_event > MOST_SLICES_PER_WHOLE_EVENT * slice_seconds
        )
        suspend = too_long and pinned and self._may_be_stopped(test, pace)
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
