"""These types hold the rows of a report: its tests, and the means of their groups."""

import math
from dataclasses import dataclass, field

from pgbenchctl.analysis.model.result import (
    Result,
)
from pgbenchctl.model.codec import NOT_IN_JSON, OMITTED_IF_NONE
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.suite.base import WORKLOAD, Point, ending_of
from pgbenchctl.model.suite.queries import EXECUTIONS_PER_SECOND, PLANS_PER_SECOND
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode

# pgbench prints the latency of a statement in steps of this size.
STATEMENT_STEP_MS = 0.001
_SHORTEST_PRECISE_MS = 0.5

# The rows of latencies under a rate limit are in the group of this name and title.
LATENCY, LATENCY_TITLE = "latency", "latency under a rate limit, in ms"


def shortest_to_show(share: float) -> float:
    """Return a statement's latency in ms below which rounding can hide a change of that size."""
    return 2 * STATEMENT_STEP_MS / share


@dataclass
class TestRow:
    name: str
    group: str
    clients: int | None
    unit: str
    schedule: Schedule | None
    paired: bool
    results: list[Result]
    # A statement of a pgbench script has its position and text here. Its group is the script.
    statement: str | None = None
    # A scan's rate can be that of one client, as mytools gives it, and not that of all.
    per_client: bool = False
    # The test has these values of the axes, and this weight in a workload.
    axes: Point | None = field(default=None, metadata=OMITTED_IF_NONE)
    weight: float | None = field(default=None, metadata=OMITTED_IF_NONE)
    # After a screening, this says whether the test went on to be judged on fresh rounds.
    suspect: bool | None = field(default=None, metadata=OMITTED_IF_NONE)
    # These are the timed statements of a user's query. Logged values are not in them.
    sql: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    # A query from a log has a name of ours, which means little without its SQL.
    is_logged: bool = field(default=False, metadata=NOT_IN_JSON)
    # These few words say what a test does, if its name is a code such as l.i2.
    gloss: str = field(default="", metadata=NOT_IN_JSON)
    # Under a rate limit, the row has this latency of its test, such as `p99`.
    latency: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    rate: int | None = field(default=None, metadata=OMITTED_IF_NONE)
    # In a window, a script's statements have plans and answers, but no times and so no rows.
    untimed_statements: list["TestRow"] = field(default_factory=list, metadata=NOT_IN_JSON)

    @property
    def test_name(self) -> str:
        """This names the test that the row is, or is a part of."""
        if self.latency:
            return self.name.removesuffix(f" {self.latency}")
        return self.group if self.statement else self.name

    @property
    def stem(self) -> str:
        """This is the name that the test has at all points of its axes."""
        stem = self.test_name if self.latency else self.name
        return stem.removesuffix(ending_of(self.axes or {})) + self.name.removeprefix(stem)

    @property
    def is_read_as_time(self) -> bool:
        """People know a query by its time, even where its value is a rate."""
        return self.unit in ("ms", EXECUTIONS_PER_SECOND, PLANS_PER_SECOND)

    @property
    def workload(self) -> str | None:
        """This names the group of all the tests that have a weight, at this test's point."""
        return WORKLOAD + ending_of(self.axes or {}) if self.weight else None

    def omission(self, index: int, base: int) -> Omission | None:
        """Return why an arm and its base were not compared, unless one of them failed."""
        ours, theirs = self.results[index], self.results[base]
        return None if ours.error or theirs.error else ours.omission or theirs.omission

    def rank(self, index: int) -> tuple[int, float]:
        """Return a key that sorts by impact, after the failures and before what is untimed."""
        result = self.results[index]
        if result.verdict == Verdict.FAILED:
            return 0, 0
        return (2, 0) if result.impact is None else (1, result.impact)

    def ms(self, value: float) -> float:
        """Return the time of one operation, from such a value as the row has."""
        return value if self.unit == "ms" else 1000 * (self.clients or 1) / value

    def log_speeds(self, index: int) -> dict[int, float]:
        """Return the log of each of an arm's samples by its place, such that more is faster."""
        sign = -1 if self.unit == "ms" else 1
        samples = enumerate(self.results[index].samples)
        return {place: sign * math.log(value) for place, value in samples if value}

    @property
    def distortions(self) -> set[WarningCode]:
        return {code for result in self.results for code in result.evidence.distortions}

    @property
    def is_coarse(self) -> bool:
        """Tell if this is a statement so short that pgbench's rounding could pass for a change."""
        shortest_ms = min(result.value or 0 for result in self.results)
        return bool(self.statement) and shortest_ms < _SHORTEST_PRECISE_MS


@dataclass
class GroupRow:
    name: str
    title: str
    clients: int | None
    # This is empty if a mean of the group's tests would say nothing.
    results: list[Result]
    # The ratio of a workload is that of its total time, and not a geometric mean.
    is_workload: bool = field(default=False, metadata=NOT_IN_JSON)

    def includes(self, row: TestRow) -> bool:
        is_member = self.name in (row.group, row.workload) and row.clients == self.clients
        return is_member and not row.statement

    def counted(self, tests: list[TestRow], index: int) -> list[TestRow]:
        """Return those of the tests that are in an arm's mean."""
        members = filter(self.includes, tests)
        return [row for row in members if not row.results[index].evidence.is_outside_means]
