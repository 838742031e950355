"""A finished comparison. Its fields are the keys of the report's JSON."""

from dataclasses import dataclass, field
from typing import Any

from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning

FAILED = "failed"
LARGE_CHANGE = 0.10
_FINE_ENOUGH_MS = 0.5


@dataclass(frozen=True)
class Observation:
    """Something that changed along with a test. It may or may not be the cause."""

    kind: str
    text: str
    statement: str | None = None


@dataclass(frozen=True)
class QueryPlan:
    shape: str
    generic: bool
    jit: bool
    # With their tables and kinds of join, parents first. Runs of earlier releases lack them.
    nodes: tuple[str, ...] = ()


@dataclass
class Evidence:
    """What observations are drawn from. The lists of figures line up with the rounds."""

    costs: dict[str, list[float | None]] = field(default_factory=dict)
    statement_ms: dict[str, list[float | None]] = field(default_factory=dict)
    plans: dict[str, list[QueryPlan]] = field(default_factory=dict)
    # The statements that were seen to write temporary files; nothing if that was not tried.
    spilling: set[str] | None = None


@dataclass
class Result:
    """One arm on one row. A base arm has no `base`, and so no ratio."""

    arm: str
    value: float | None = None
    samples: list[float | None] = field(default_factory=list)
    base: str | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    verdict: str | None = None
    p_value: float | None = None
    error: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    # Those of hardware per operation, over the base's.
    relative_metrics: dict[str, float | None] = field(default_factory=dict)
    # By statement, each shape of plan that was seen.
    plans: dict[str, list[str]] = field(default_factory=dict)
    # Of a step of the Insert Benchmark: its SLA, histograms, colours and series.
    details: dict[str, Any] = field(default_factory=dict)
    # By statement, its mean time in one event.
    statement_ms: dict[str, float] = field(default_factory=dict)
    # Only where it changed.
    why: list[Observation] = field(default_factory=list)
    # A sentence, if its rounds fall into two clusters or drift.
    pattern: str | None = None
    # The one field that the JSON leaves out.
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def is_large(self) -> bool:
        # By the ratio as printed, so that 0.900 and 1.100 both are.
        return bool(self.ratio and round(abs(round(self.ratio, 3) - 1), 3) >= LARGE_CHANGE)

    @property
    def changed(self) -> bool:
        return self.verdict in ("slower", "faster") or (self.is_large and self.verdict != FAILED)

    def withhold_verdict(self) -> None:
        self.interval, self.p_value, self.verdict = None, None, "inconclusive"


@dataclass
class TestRow:
    name: str
    group: str
    clients: int | None
    unit: str
    schedule: str | None
    paired: bool
    results: list[Result]
    # For a statement of a pgbench script: its position and text. Its group is the script's test.
    statement: str | None = None
    # Of a scan: whether its rate is that of one client, as mytools has it, and not of them all.
    per_client: bool = False

    @property
    def is_coarse(self) -> bool:
        """A statement so short that pgbench's rounding could pass for a change."""
        return bool(self.statement) and min(e.value or 0 for e in self.results) < _FINE_ENOUGH_MS


@dataclass
class GroupRow:
    name: str
    title: str
    clients: int | None
    results: list[Result]


@dataclass
class HostResult:
    """One host's part in a result. It has no verdict: the pooled result has."""

    arm: str
    value: float | None
    ratio: float | None
    interval: tuple[float, float] | None


@dataclass
class HostRow:
    name: str
    clients: int | None
    results: list[HostResult]


@dataclass
class HostReport:
    name: str
    state: str | None
    facts: dict[str, Any]
    rounds: list[int]
    tests: list[HostRow]
    groups: list[HostRow]


@dataclass
class SavedRun:
    place: str
    valid: bool
    problem: str | None
    identity: dict[str, str]
    conditions: dict[str, str]
    # As printed, even where the run is not valid.
    figures: dict[str, float]


@dataclass
class Input:
    """Where an arm of `compare` came from."""

    path: str
    description: str
    host: dict[str, Any] | None = None
    runs: list[SavedRun] = field(default_factory=list)
    # Whether it and its base are of one run directory.
    paired: bool = False


@dataclass
class Report:
    run: str | None
    options: dict[str, Any]
    host: dict[str, Any]
    # For `reads` and `writes`, where the run has them: the schedule and the reason for it.
    schedules: dict[str, dict[str, str]]
    rounds: list[int]
    provisional: bool
    margin: float
    arms: list[Arm]
    tests: list[TestRow]
    groups: list[GroupRow]
    # Seconds of the vacuum and checkpoint that end a round's writes.
    drain: list[Result]
    warnings: list[RunWarning] = field(default_factory=list)
    summary: str = ""
    # The program that sent the queries.
    client: str = "native"
    # The hosts that are pooled here, and a report for each other kind of host.
    hosts: list[HostReport] = field(default_factory=list)
    other_pools: list["Report"] = field(default_factory=list)
    # For each arm, unless they are all of one run.
    inputs: list[Input] = field(default_factory=list)

    def pools(self) -> list["Report"]:
        return [self, *self.other_pools]

    def measuring_hosts(self) -> list[str]:
        return [host.name for host in self.hosts if host.rounds]

    def is_paired(self, index: int) -> bool:
        """Whether that arm was measured together with its base."""
        return not self.inputs or self.inputs[index].paired

    def pairs(self) -> list[tuple[int, int]]:
        """The places in `arms` of each arm that is compared, and of its base."""
        names = [arm.name for arm in self.arms]
        results = enumerate(self.tests[0].results)
        return [(index, names.index(each.base)) for index, each in results if each.base]
