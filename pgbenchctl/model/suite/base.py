"""These types hold what all suites have in common, which is all that the round loop knows."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

# An `aged` snapshot is the `loaded` one after some writes. A user's data can have others.
SnapshotName = str
LOADED, AGED = "loaded", "aged"
# A Point has one value for each axis of --each, by the axis's name.
Point = dict[str, str]
# A repeated --protocol is an axis of this name.
PROTOCOL = "protocol"
# So is a repeated --rate of a script.
RATE = "rate"
# Tests that have weights are together a group of this name, at each point.
WORKLOAD = "workload"
SomeSuite = TypeVar("SomeSuite", bound="Suite")


def ending_of(point: Point) -> str:
    """Return what a test's name ends with at this point."""
    return "".join(f"_{axis}={value}" for axis, value in point.items())


@dataclass(frozen=True, kw_only=True)
class Test:
    name: str
    group: str
    unit: str
    writes: bool
    snapshot: SnapshotName = LOADED
    # This is the test's place in the report. A suite lists its tests in the order that they run.
    position: int = 0
    point: Point = field(default_factory=dict, hash=False)
    # In a workload, the test runs so often.
    weight: float | None = None
    # The servers start afresh for the test, with these settings over their own.
    config: dict[str, str] = field(default_factory=dict, hash=False)
    # All clients together start so many events a second, whether or not the server keeps up.
    rate: int | None = None

    @property
    def stem(self) -> str:
        """This is the name that the test has at all points."""
        return self.name.removesuffix(ending_of(self.point))

    @property
    def other_names(self) -> tuple[str, ...]:
        """The user may also choose the test by these names."""
        return (self.stem,)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    # The size of a user's data is a guess until it is loaded.
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    # This gives each group's title by its name, in the order of the report.
    groups: dict[str, str]
    tests: tuple[Test, ...]
    dataset: Dataset
    connections_per_client: int = 1

    @property
    def own_connections(self) -> int:
        """One is for upkeep and counters, and one is for the single client that stays connected."""
        return 2

    @property
    def lineages(self) -> list[tuple[SnapshotName, ...]]:
        """In each of these, a snapshot is made from the one before, and the first from nothing."""
        return [(LOADED, AGED)]

    def working_memory_bytes(self, clients: int) -> int:
        """Return the memory that so many clients' backends need beyond the usual."""
        return 0

    def with_data_bytes(self: SomeSuite, size: int) -> SomeSuite:
        return replace(self, dataset=replace(self.dataset, bytes=size))

    def with_only(self: SomeSuite, names: set[str]) -> SomeSuite:
        return replace(self, tests=tuple(test for test in self.tests if test.name in names))

    def with_writing_tests(self: SomeSuite, names: list[str]) -> SomeSuite:
        tests = (replace(test, writes=True) if test.name in names else test for test in self.tests)
        return replace(self, tests=tuple(tests))


@dataclass(frozen=True)
class Maintenance:
    """Maintenance is a step that vacuums each table, may make a checkpoint, and then pauses."""

    vacuum: str
    seconds: float
    # The pause counts from the start of the vacuum, or else from the start of the checkpoint.
    includes_vacuum: bool
    checkpoint: bool = True
    kind: Literal["maintenance"] = "maintenance"


@dataclass(frozen=True)
class Forecast:
    """A Forecast is a rough guess at one arm's sequence, for the disk check and the time left."""

    seconds: float
    wal_bytes: int
    grown_bytes: int
    # The tables grow by this much more if autovacuum is off.
    unvacuumed_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class SequenceSuite(Suite):
    """In each round of a SequenceSuite, every arm runs all steps alone, from an empty cluster."""

    steps: tuple[object, ...]
    forecast: Forecast
