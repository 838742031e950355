"""These types say how a run's tests take turns, and how much work each one does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pgbenchctl.model.codec import OMITTED_IF_NONE, Sparse, TextEnum
from pgbenchctl.model.suite.base import LOADED, SnapshotName, Test

# A Case is a test's name and a number of clients.
Case = tuple[str, int]
# This is the default of checkpoint_completion_target.
DEFAULT_COMPLETION_TARGET = 0.9


class Schedule(TextEnum):
    INTERLEAVED = "interleaved"
    SERIAL = "serial"
    # This is serial too, but without a pause, and over whole checkpoint cycles.
    STEADY = "steady"


@dataclass(frozen=True)
class ScheduleChoice:
    schedule: Schedule
    reason: str


@dataclass(frozen=True)
class Schedules:
    """Schedules says how the tests that read, and those that write, are run."""

    reads: ScheduleChoice
    writes: ScheduleChoice
    # A run is IO-bound if one arm's data does not fit in memory.
    io_bound: bool

    def of(self, test: Test) -> Schedule:
        return (self.writes if test.writes else self.reads).schedule

    def interleave_any(self, tests: Iterable[Test]) -> bool:
        return any(self.of(test) is Schedule.INTERLEAVED for test in tests)


@dataclass(frozen=True)
class Window:
    """A Window is the measured part of a test whose clients never pause. It goes by the clock."""

    lead_seconds: float
    seconds: float
    # If this is set, both the lead and the window go on until a checkpoint ends.
    whole_cycles: bool = False
    # By arm id, a checkpoint cycle is expected to take this long.
    cycle_seconds: dict[str, float] = field(default_factory=dict)

    def expected_seconds(self, arm_id: str) -> float:
        """Return how long the lead and the window should take on an arm."""
        if not (cycle := self.cycle_seconds.get(arm_id)):
            return self.lead_seconds + self.seconds
        # A checkpoint begins after each cycle, and its writes are spread over most of the next.
        begun = max(1, math.ceil(self.lead_seconds / cycle - DEFAULT_COMPLETION_TARGET))
        return (begun + DEFAULT_COMPLETION_TARGET + math.ceil(self.seconds / cycle)) * cycle


@dataclass(frozen=True)
class Quota:
    """A Quota is the work of one test, which is the same for every arm and round."""

    # Both counts are for each client.
    events: int
    events_per_slice: int
    # A pinned client shares one core with its backend.
    pinned: bool
    # This is set when slices are shorter than an event, and end by suspending the backend.
    suspend_after_seconds: float | None = None
    # The pilot measures these two. It gives statements only for long events.
    seconds_per_event: float = 0.0
    statement_seconds: dict[str, float] = field(default_factory=dict)
    # By arm id, this share of extra events plants a slowdown of known size for `calibrate`.
    surplus: dict[str, float] = field(default_factory=dict)
    # This takes the place of the counts in steady state, and under a rate limit.
    window: Window | None = field(default=None, metadata=OMITTED_IF_NONE)

    @property
    def is_steady(self) -> bool:
        return bool(self.window and self.window.whole_cycles)

    def expected_seconds(self, arm_id: str) -> float:
        if self.window:
            return self.window.expected_seconds(arm_id)
        return self.events * self.seconds_per_event

    def resized(self, events: int) -> "Quota":
        events = max(1, events)
        return replace(self, events=events, events_per_slice=min(events, self.events_per_slice))


@dataclass(frozen=True, kw_only=True)
class TestQuota(Quota):
    test: str
    clients: int


@dataclass(frozen=True)
class Noise:
    """Noise says how much one round's log ratio varies, when a test has its usual length."""

    # The variance between rounds comes with each start of the servers.
    between: float
    # The variance within a round shrinks as the test grows longer.
    within: float
    # The test takes this long in a round.
    seconds: float
    # These bound the test's length, as multiples of the usual one.
    # A much shorter test would measure mostly its own start.
    shortest: float = 0.5
    longest: float = 20.0

    def variance(self, length: float = 1) -> float:
        return self.between + self.within / length

    def bounded(self, length: float) -> float:
        return min(self.longest, max(self.shortest, length))


@dataclass(frozen=True, kw_only=True)
class SizedTest(Noise):
    """A SizedTest records the noise that was found in a test, and the length chosen for it."""

    test: str
    clients: int
    length: float


@dataclass(frozen=True)
class Sizing(Sparse):
    """Sizing records how a run was sized for its precision or budget."""

    noise_rounds: int
    # This is the most that this host will run. A budget can end the run sooner.
    rounds: int
    round_seconds: float | None = None
    tests: list[SizedTest] | None = None


@dataclass(frozen=True, kw_only=True)
class ScheduleRecord(Schedules):
    """A ScheduleRecord is the content of schedule.json. A resumed run does the same work."""

    quotas: list[TestQuota] = field(default_factory=list)
    sizing: Sizing | None = field(default=None, metadata=OMITTED_IF_NONE)
    # The pilot can find that a user's script writes.
    writing_tests: list[str] = field(default_factory=list)
    # By arm id, this is the WAL to make room for before the writes.
    wal_bytes: dict[str, int] = field(default_factory=dict)
    # Interleaving overrides these settings.
    paused: dict[str, str] = field(default_factory=dict)
    # This names the program that sent the queries, with its version.
    client: str = "native"
    data_bytes: int | None = None
    # These three are by the name of the arm that was loaded.
    table_checksums: dict[str, dict[str, str]] = field(default_factory=dict)
    load_seconds: dict[str, float] = field(default_factory=dict)
    # An arm whose data came from the cache has here when it was loaded, in seconds since 1970.
    cached_since: dict[str, float] = field(default_factory=dict)
    # These are by the name of the snapshot too, and each also tells the order of the rows.
    snapshot_checksums: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)

    @property
    def checksums(self) -> dict[SnapshotName, dict[str, dict[str, str]]]:
        """These are the tables' checksums by snapshot, then by arm, and then by table."""
        return {LOADED: self.table_checksums, **self.snapshot_checksums}


def without_order(checksums: dict[str, str]) -> dict[str, str]:
    """Return the tables' checksums without the part that depends on the order of their rows."""
    return {table: checksum.partition("/")[0] for table, checksum in checksums.items()}
