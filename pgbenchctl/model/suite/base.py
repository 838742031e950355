"""These types hold what all suites have in common, which is all that the round loop knows."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

# An `aged` snapshot is the `loaded` one after some writes.
SnapshotName = Literal["loaded", "aged"]
SomeSuite = TypeVar("SomeSuite", bound="Suite")


@dataclass(frozen=True, kw_only=True)
class Test:
    name: str
    group: str
    unit: str
    writes: bool
    snapshot: SnapshotName = "loaded"
    # This is the test's place in the report. A suite lists its tests in the order that they run.
    position: int = 0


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

    def working_memory_bytes(self, clients: int) -> int:
        """Return the memory that so many clients' backends need beyond the usual."""
        return 0

    def with_data_bytes(self: SomeSuite, size: int) -> SomeSuite:
        return replace(self, dataset=replace(self.dataset, bytes=size))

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
