"""These types hold a history. Their fields are the keys of its JSON."""

from dataclasses import dataclass, field

from pgbenchctl.analysis.model.result import Interval
from pgbenchctl.model.codec import NOT_IN_JSON
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.run import Arm
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning


@dataclass(frozen=True)
class Point:
    """A Point is one arm of one run."""

    run: str
    path: str
    # These two are times in UTC: when the run began, and when the commit was made.
    created: str
    committed: str | None
    arm: str
    version: str
    commit: str | None
    provisional: bool
    facts: Arm = field(metadata=NOT_IN_JSON)
    host: HostFacts | None = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Value:
    """A Value is a point's ratio to the base in one test, as its own run judged it."""

    ratio: float | None
    interval: Interval | None
    verdict: Verdict | None
    rounds: int


@dataclass(frozen=True)
class Line:
    name: str
    clients: int | None
    # This names the test that --tests would choose. The line of a group's mean has none.
    test: str | None
    # These follow the points. A point whose run lacks the test has None.
    values: list[Value | None]


@dataclass
class Step:
    """A Step is a change of level in a line, between two of its points. Both count from 0."""

    name: str
    clients: int | None
    before: int
    at: int
    # These are the mean ratios of the level stretches on either side.
    ratio_before: float
    ratio_after: float
    # This is before the correction for the number of lines and points.
    p_value: float
    # Besides the server's version or commit, these differ between the two points.
    also_changed: list[str] = field(default_factory=list)
    bisect: str | None = None


@dataclass
class Series:
    """A Series has the points that share a base and a workload, by version and commit date."""

    base: str
    workload: str
    # Where runs have several arms of one server, each kind of arm has a series of its own.
    variant: str | None
    points: list[Point]
    lines: list[Line]
    steps: list[Step] = field(default_factory=list)

    def line_of(self, step: Step) -> Line:
        return next(
            own for own in self.lines if (own.name, own.clients) == (step.name, step.clients)
        )


@dataclass(frozen=True)
class History:
    folder: str
    series: list[Series]
    warnings: list[RunWarning]
