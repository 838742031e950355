"""These types hold a comparison. Their fields are the keys of the report's JSON."""

import math
from dataclasses import dataclass, field
from typing import Final

from pgbenchctl.analysis.stats import Estimate
from pgbenchctl.model.codec import NOT_IN_JSON, OMITTED_IF_NONE, TextEnum
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.options import EngineName, RunOptions
from pgbenchctl.model.reach import Reach
from pgbenchctl.model.run import Arm
from pgbenchctl.model.sample import BySecond, Omission, QueryPlan, Sample
from pgbenchctl.model.schedule import Schedule, ScheduleChoice
from pgbenchctl.model.status import State
from pgbenchctl.model.suite.base import WORKLOAD, Point, ending_of
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode

LARGE_CHANGE = 0.10
# pgbench prints the latency of a statement in steps of this size.
STATEMENT_STEP_MS = 0.001
_SHORTEST_PRECISE_MS = 0.5

# The rows of latencies under a rate limit are in the group of this name and title.
LATENCY, LATENCY_TITLE = "latency", "latency under a rate limit, in ms"

Interval = tuple[float, float]


def shortest_to_show(share: float) -> float:
    """Return a statement's latency in ms below which rounding can hide a change of that size."""
    return 2 * STATEMENT_STEP_MS / share


class ObservationKind(TextEnum):
    # These are about one test.
    PLAN = "plan"
    MEMORY = "memory"
    SPILL = "spill"
    STATEMENT = "statement"
    OFFSET = "offset"
    CPU = "cpu"
    BUFFERS = "buffers"
    WAL = "wal"
    IO = "io"
    NOTHING = "nothing"
    # These are about the two arms, and are the same in all of their tests.
    BUILD = "build"
    SETTINGS = "settings"
    DEFAULTS = "defaults"
    LOCALE = "locale"
    SETUP = "setup"
    HOST = "host"


@dataclass(frozen=True)
class Observation:
    """An Observation is something that changed along with a test. It may not be the cause."""

    kind: ObservationKind
    text: str
    statement: str | None = None


@dataclass
class Evidence:
    """Evidence is what lies behind a result's figures. The JSON leaves it out."""

    # These are by the number of the round. Other tools' saved output has none.
    samples: dict[int, Sample] = field(default_factory=dict)
    # These are the samples of a screening. A suspect's are not among those above.
    screening: dict[int, Sample] = field(default_factory=dict)
    # By statement and then by round, this is its mean time in one event.
    statement_ms: dict[str, dict[int, float]] = field(default_factory=dict)
    plans: dict[str, list[QueryPlan]] = field(default_factory=dict)
    # These statements were seen to write temporary files. It is None if that was not tried.
    spilling: set[str] | None = None
    # Printing can have moved the value by this share.
    rounding: float = 0.0
    # If the arms are from several sources, the row has this name in the arm's own run.
    name_in_run: str | None = None
    # That run's own report withheld the arm's verdict for these warnings.
    withheld_in_run: tuple[WarningCode, ...] = ()
    # If the arm and its base are from one of those runs, this is that run's own result.
    judged_in_run: "Result | None" = None
    # In a sequence, these earlier steps failed on the arm. Each is given with its round.
    earlier_failures: set[tuple[int, str]] = field(default_factory=set)
    # These warnings say that something other than the server's speed shaped the value.
    distortions: set[WarningCode] = field(default_factory=set)
    # If this is set, the engine itself decides whether the arms' counts of rows may differ.
    rows_may_differ: bool = False
    # The result cannot be compared with its base's, and is no part of any group's mean.
    is_outside_means: bool = False


@dataclass(eq=False)
class Result:
    """A Result is one arm's part of one row. A base arm has no `base`, and so no ratio."""

    arm: str
    value: float | None = None
    samples: list[float | None] = field(default_factory=list)
    base: str | None = None
    ratio: float | None = None
    interval: Interval | None = None
    # Only `verdicts.py` sets these two. The codes are of the warnings that took a verdict away.
    verdict: Final[Verdict | None] = None
    withheld: Final[tuple[WarningCode, ...]] = ()
    p_value: float | None = None
    error: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    # These are the metrics of hardware, divided by the base's.
    relative_metrics: dict[str, float | None] = field(default_factory=dict)
    # By statement, this lists each shape of plan that was seen.
    plans: dict[str, list[str]] = field(default_factory=dict)
    # An engine can keep a dataclass of its own here.
    details: object = None
    # By statement, this is its mean time in one event.
    statement_ms: dict[str, float] = field(default_factory=dict)
    # Only a result that changed has observations.
    why: list[Observation] = field(default_factory=list)
    # This is a sentence, if the rounds fall into two clusters or drift.
    pattern: str | None = None
    # This is the test's effect on the time of its whole workload, as a share. A loss is below 0.
    impact: float | None = field(default=None, metadata=OMITTED_IF_NONE)
    # If the arm's reach is known, this says whether the test runs any changed function.
    reaches_change: bool | None = field(default=None, metadata=OMITTED_IF_NONE)
    # This says why the arm has no figures, although nothing failed.
    omission: Omission | None = field(default=None, metadata=OMITTED_IF_NONE)
    # If the test ran for a window, these follow it in each round, as `samples` do.
    by_second: list[BySecond | None] | None = field(default=None, metadata=OMITTED_IF_NONE)
    # This warning says that the arm or its base failed, so that the two cannot be compared.
    failure: WarningCode | None = field(default=None, metadata=NOT_IN_JSON)
    evidence: Evidence = field(default_factory=Evidence, metadata=NOT_IN_JSON)

    def set_estimate(self, estimate: Estimate | None) -> None:
        if estimate:
            self.ratio, self.interval = estimate.ratio, estimate.interval
            self.p_value = estimate.p_value

    @property
    def is_large(self) -> bool:
        # The ratio counts as it is printed, so that both 0.900 and 1.100 are large.
        return bool(self.ratio and round(abs(round(self.ratio, 3) - 1), 3) >= LARGE_CHANGE)

    @property
    def answered_differently(self) -> bool:
        """Return whether the arm failed by its answers alone, so that its ratio was measured."""
        return WarningCode.RESULTS_DIFFER in self.withheld

    @property
    def changed(self) -> bool:
        if self.verdict in (Verdict.SLOWER, Verdict.FASTER):
            return True
        return self.is_large and self.verdict != Verdict.FAILED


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


@dataclass
class HostReport:
    """A HostReport is one host's part in a report. Only the pooled results' verdicts count."""

    name: str
    state: State | None
    facts: HostFacts | None
    rounds: list[int] = field(default_factory=list)
    tests: list[TestRow] = field(default_factory=list, metadata=NOT_IN_JSON)
    groups: list[GroupRow] = field(default_factory=list, metadata=NOT_IN_JSON)


@dataclass
class SavedRun:
    """A SavedRun is one run of another tool, as it was found in that tool's output."""

    place: str
    valid: bool
    problem: str | None
    identity: dict[str, str]
    conditions: dict[str, str]
    # These are given as printed, even if the run is not valid.
    figures: dict[str, float]


@dataclass
class Input:
    """An Input says where an arm of `compare` came from."""

    path: str
    description: str
    host: HostFacts | None = None
    runs: list[SavedRun] = field(default_factory=list)
    # An arm is paired if it and its base are from one run directory.
    paired: bool = False


@dataclass(frozen=True)
class CompareOptions:
    """CompareOptions stand in for a run's options when the arms are from several sources."""

    clients: list[int | None]
    base: str | None
    within: str | None
    margin: float


@dataclass(frozen=True)
class StolenTime:
    """StolenTime is what other programs or the hypervisor took, and the rates leave out."""

    seconds: float
    # The samples for which it is known were timed for so long.
    timed_seconds: float
    # These tests have samples for which it is unknown.
    unknown_in: list[str]


@dataclass(frozen=True)
class SettingEffect:
    setting: str
    # This arm has the setting changed alone, from the base's value to its own.
    arm: str
    base_value: str | None
    value: str | None
    # It is slower or faster in these tests.
    changed: list[str]


@dataclass(frozen=True)
class Attribution:
    """An Attribution is what --each-setting found of the difference between an arm and its base."""

    arm: str
    base: str
    settings: list[SettingEffect]
    # In these tests, the settings that made a difference alone do not come to the whole one.
    unexplained: list[str]
    # These differ too, as a result of the others, and have no arm.
    untried: list[str]


@dataclass(frozen=True)
class EarlierRun:
    """An EarlierRun measured some of a report's arms, beside the same base."""

    run: str
    created: str | None
    rounds: int
    arms: list[str]
    host: HostFacts | None
    # These are among the report's own warnings.
    warnings: list[RunWarning] = field(metadata=NOT_IN_JSON)


class Clearance(TextEnum):
    """A Clearance is what --fail-below makes of one result."""

    PASSED = "passed"
    FAILED = "failed"
    NOT_CLEARED = "not cleared"
    NOT_COUNTED = "not counted"


@dataclass(frozen=True)
class GateEntry:
    # An entry without a test is about the whole arm, and one without an arm about the whole run.
    test: str | None
    clients: int | None
    arm: str | None
    clearance: Clearance
    reason: str


@dataclass(frozen=True)
class Gate:
    fail_below: float
    exit_status: int
    entries: list[GateEntry]


@dataclass(kw_only=True)
class Report:
    run: str | None = None
    # This is when the run began, in UTC. For several sources, it is the day of the comparison.
    created: str | None = None
    # If several programs sent the queries, this is the first of them.
    engine: EngineName = field(metadata=NOT_IN_JSON)
    options: RunOptions | CompareOptions
    # The JSON has this among a run's options.
    data_bytes: int | None = field(default=None, metadata=NOT_IN_JSON)
    host: HostFacts | None = None
    # The keys are `reads` and `writes`, if the run has such tests.
    schedules: dict[str, ScheduleChoice] = field(default_factory=dict)
    rounds: list[int] = field(default_factory=list)
    # So many of the first rounds were a screening.
    screening_rounds: int | None = field(default=None, metadata=OMITTED_IF_NONE)
    provisional: bool
    margin: float
    arms: list[Arm]
    tests: list[TestRow]
    groups: list[GroupRow]
    # These are the seconds of the vacuum and checkpoint that end a round's writes.
    drain: list[Result] = field(default_factory=list)
    # This is None unless it is known for some sample.
    stolen: StolenTime | None = field(default=None, metadata=OMITTED_IF_NONE)
    # By name, these arms' data came from the cache. It was loaded at these times since 1970.
    cached_since: dict[str, float] | None = field(default=None, metadata=OMITTED_IF_NONE)
    warnings: list[RunWarning] = field(default_factory=list)
    # This names the program that sent the queries.
    client: str
    # These hosts are pooled in this report. Each other kind of host has a report of its own.
    hosts: list[HostReport] = field(default_factory=list)
    other_pools: list["Report"] = field(default_factory=list)
    # There is one for each arm, unless all arms are from one run.
    inputs: list[Input] = field(default_factory=list)
    # There is one for each arm whose source differs from its base's.
    reach: list[Reach] = field(default_factory=list)
    each_setting: Attribution | None = field(default=None, metadata=OMITTED_IF_NONE)
    # The run extends these, whose arms have ratios but no figures of their own.
    earlier: list[EarlierRun] | None = field(default=None, metadata=OMITTED_IF_NONE)
    gate: Gate | None = field(default=None, metadata=OMITTED_IF_NONE)

    def pools(self) -> list["Report"]:
        return [self, *self.other_pools]

    def measuring_hosts(self) -> list[str]:
        return [host.name for host in self.hosts if host.rounds]

    def rows(self) -> list[TestRow | GroupRow]:
        return [*self.tests, *self.groups]

    def results(self) -> list[Result]:
        """Return the results of all tests and group means."""
        return [result for row in self.rows() for result in row.results]

    def whole_tests(self) -> list[TestRow]:
        """Return one row for each test. A run's test under a rate limit has that of its mean."""
        return [
            row
            for row in self.tests
            if not row.statement and (not row.rate or row.latency == "mean")
        ]

    def members_of_test(self, row: TestRow) -> list[TestRow]:
        """Return all the rows of the test that this row belongs to."""
        key = row.test_name, row.clients
        return [own for own in self.tests if (own.test_name, own.clients) == key]

    def statements_of(self, script: TestRow) -> dict[str, TestRow]:
        """Return the rows of a script's statements, by their labels."""
        return {row.statement: row for row in self.members(script) if row.statement}

    def result_and_mean(self, row: TestRow, index: int) -> list[Result]:
        """Return an arm's result in that row, in the test's other latencies, and in its means."""
        groups = (group for group in self.groups if group.results and group.counted([row], index))
        rows = self.members_of_test(row) if row.rate else [row]
        return [*(own.results[index] for own in rows), *(group.results[index] for group in groups)]

    def reach_of(self, index: int) -> Reach | None:
        return next((own for own in self.reach if own.arm == self.arms[index].name), None)

    def is_earlier(self, index: int) -> bool:
        """Tell if that arm's results are carried over from a run that this one extends."""
        return any(self.arms[index].name in run.arms for run in self.earlier or ())

    def is_paired(self, index: int) -> bool:
        """Tell if that arm was measured together with its base."""
        return not self.inputs or self.inputs[index].paired

    def pairs(self) -> list[tuple[int, int]]:
        """Return the index in `arms` of each arm that is compared, with that of its base."""
        names = [arm.name for arm in self.arms]
        results = enumerate(self.tests[0].results)
        return [(index, names.index(result.base)) for index, result in results if result.base]

    def families(self) -> dict[int, list[int]]:
        """Return, by the index of each base, the indexes of the arms that are compared with it."""
        found: dict[int, list[int]] = {}
        for index, base in self.pairs():
            found.setdefault(base, []).append(index)
        return found

    def members(self, group: GroupRow | TestRow) -> list[TestRow]:
        """Return the tests of a group, or the statements of a script."""
        return [
            row for row in self.tests if (row.group, row.clients) == (group.name, group.clients)
        ]
