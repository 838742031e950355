"""These types hold a whole comparison, and say where and when it was measured."""

from dataclasses import dataclass, field

from pgbenchctl.analysis.model.attribution import Attribution
from pgbenchctl.analysis.model.gate import Gate
from pgbenchctl.analysis.model.inputs import CompareOptions, Input
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.codec import NOT_IN_JSON, OMITTED_IF_NONE
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.options import EngineName, RunOptions
from pgbenchctl.model.reach import Reach
from pgbenchctl.model.run import Arm
from pgbenchctl.model.schedule import ScheduleChoice
from pgbenchctl.model.status import State
from pgbenchctl.model.suite.base import Suite
from pgbenchctl.model.warning import RunWarning, WarningCode


@dataclass
class HostReport:
    """A HostReport is one host's part in a report. Only the pooled results' verdicts count."""

    name: str
    state: State | None
    facts: HostFacts | None
    rounds: list[int] = field(default_factory=list)
    tests: list[TestRow] = field(default_factory=list, metadata=NOT_IN_JSON)
    groups: list[GroupRow] = field(default_factory=list, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class StolenTime:
    """StolenTime is what other programs or the hypervisor took, and the rates leave out."""

    seconds: float
    # The samples for which it is known were timed for so long.
    timed_seconds: float
    # These tests have samples for which it is unknown.
    unknown_in: list[str]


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
    # This is what the run ran. Arms from several sources have none.
    suite: Suite | None = field(default=None, metadata=NOT_IN_JSON)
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

    def is_judged_by_latency(self, row: TestRow) -> bool:
        """Return whether a limit set the row's rate, so that its test's latencies count instead."""
        is_limited = WarningCode.RATE_LIMITED in row.distortions
        return is_limited and any(own.latency for own in self.members_of_test(row))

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
