"""A sample is one measurement of one test on one arm in one round."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pgbenchctl.model.codec import NOT_IN_JSON, OMITTED_IF_NONE, Sparse, TextEnum
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.upkeep import Span

# A round's closing vacuum and checkpoint are sampled as a test of this name.
DRAIN = "drain"


class Omission(TextEnum):
    """An Omission says why an arm has no figures for a test, although nothing failed."""

    # The test is only for later versions.
    ABSENT = "absent"
    # There were no values to run the statement with.
    NOT_TIMED = "not timed"


@dataclass(frozen=True)
class QueryPlan(Sparse):
    """A QueryPlan summarises the output of EXPLAIN for one statement."""

    # The shape is the plan on one line, without costs or conditions.
    shape: str
    generic: bool
    jit: bool = False
    # The nodes come parents first, with their tables and kinds of join. Early runs lack them.
    nodes: tuple[str, ...] = ()
    # This is None unless the statement was run to see whether it writes temporary files.
    spills: bool | None = field(default=None, compare=False)
    # So many parallel workers were launched. This is None unless the statement was run.
    workers: int | None = field(default=None, compare=False)
    # The whole plan is in plans/ID.json.
    id: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Total:
    """A Total is a sum over a column of numbers, and how far rounding alone may have moved it."""

    value: float
    tolerance: float


@dataclass(frozen=True)
class Answer:
    """An Answer sums up what a statement returned in one untimed pass."""

    # This counts the rows that it returned, or else those that it changed.
    rows: int
    # The hash covers all values but the numbers that have a fraction, which are in the totals.
    hash: str
    totals: tuple[Total, ...]
    executions: int = 1
    # If this is set, the values may depend on the order of rows that tie in a sort.
    may_tie: bool = False
    # Where a server may choose among rows, or their order within a value, this has its choice.
    strict: "Answer | None" = field(default=None, metadata=OMITTED_IF_NONE)

    def agrees_with(self, other: "Answer") -> bool:
        if (self.rows, self.hash, len(self.totals)) != (other.rows, other.hash, len(other.totals)):
            return False
        return all(
            abs(ours.value - theirs.value) <= max(ours.tolerance, theirs.tolerance)
            for ours, theirs in zip(self.totals, other.totals, strict=True)
        )


@dataclass(frozen=True)
class DebtReading:
    """A DebtReading is one look at the server during a step. A step's Debt is made from them."""

    second: float
    dead_rows: int
    table_bytes: int
    index_bytes: int
    wal_position: int
    autovacuums: int
    vacuuming: int
    checkpoint_position: int
    checkpointing: int


@dataclass
class Debt:
    """Debt is the garbage that a server has yet to clear. The lists line up with `second`."""

    second: list[float]
    dead_rows: list[int]
    table_bytes: list[int]
    index_bytes: list[int]
    vacuuming: list[int]
    checkpointing: list[int]
    # These three count from the start of the step.
    wal_bytes: list[int]
    autovacuums: list[int]
    checkpoints: list[int]


@dataclass
class Timeline:
    """A Timeline follows one step of a sequence second by second."""

    # Both are by role: insert, delete or query.
    per_second: dict[str, list[int]]
    slowest_seconds: dict[str, list[float]]
    debt: Debt
    first_client: list[int]
    # Every client was at work from the first of these two seconds to the second.
    steady: list[int]


@dataclass(frozen=True)
class BySecond:
    """BySecond follows a window second by second. Its times count from the window's start."""

    seconds: float
    # These two have an item for each whole second. A second without events has a p99 of 0.
    events: list[int]
    p99_ms: list[float]
    vacuums: list[Span]
    checkpoints: list[Span]
    checkpoint_ends: list[float]


@dataclass
class StepDetails(Sparse):
    """StepDetails holds what only a step of the Insert Benchmark measures."""

    # By role, these are the counts in the published buckets of response time.
    histograms: dict[str, list[int]] = field(default_factory=dict)
    background_rate: float | None = None
    target_rate: float | None = None
    maintenance_seconds: float | None = None
    # A step that failed has no timeline, and keeps its readings of the debt here.
    debt: list[DebtReading] | None = None


@dataclass
class Figures:
    """Figures are the part of a sample that an engine measures."""

    # The work is counted in the test's unit, such as queries.
    work: float | None = None
    seconds: float | None = None
    # Other programs or the hypervisor took so many of those seconds. This is None if unknown.
    stolen_seconds: float | None = field(default=None, kw_only=True, metadata=OMITTED_IF_NONE)
    counters: dict[str, float] = field(default_factory=dict)
    latency_ms: dict[str, float] = field(default_factory=dict)
    # Both of these are by the label of the statement.
    statement_seconds: dict[str, float] = field(default_factory=dict)
    plans: dict[str, QueryPlan] = field(default_factory=dict)
    # A statement has an answer for each pass so far. All passes have the same data and values.
    answers: list[Answer] | None = None
    # This says why the figures cannot be used.
    invalid: str | None = None
    omission: Omission | None = field(default=None, metadata=OMITTED_IF_NONE)
    # Rounding can have moved `seconds` by this much at most.
    resolution_seconds: float = 0.0
    details: StepDetails = field(default_factory=StepDetails)
    # This is the path of the step's timeline, within the plan's directory.
    series: str | None = None
    by_second: BySecond | None = field(default=None, kw_only=True, metadata=OMITTED_IF_NONE)

    @property
    def own_seconds(self) -> float:
        """This is the time that the work took, without what others stole from it."""
        return (self.seconds or 0.0) - (self.stolen_seconds or 0.0)

    @property
    def rate(self) -> float | None:
        if self.invalid or not self.work or not self.seconds:
            return None
        return self.work / self.own_seconds

    def speed(self, latency: str | None) -> float | None:
        """Return the rate, or else one over that latency in seconds. Either way, more is faster."""
        if not (latency and self.rate):
            return self.rate
        return 1000 / self.latency_ms[latency]


@dataclass(frozen=True)
class ScreenedRate:
    """A ScreenedRate is all that the choice of suspects needs of a sample."""

    round: int
    arm: str
    test: str
    clients: int | None
    rate: float


@dataclass(kw_only=True)
class Sample(Figures):
    """A Sample is one line of a file under samples/."""

    host: str
    round: int
    arm: str
    test: str
    clients: int | None
    # A statement of a pgbench script has a sample of its own, with its position and text here.
    statement: str | None = None
    schedule: Schedule
    # These are seconds since 1970, by the host's clock.
    began: float | None = None
    ended: float | None = None
    # The round was one of those that choose the suspects.
    screening: bool | None = field(default=None, metadata=OMITTED_IF_NONE)
    # This is the hash of the round's relinked server.
    layout: str | None = None
    # The reader loads this from the file that `series` names.
    timeline: Timeline | None = field(default=None, metadata=NOT_IN_JSON)

    @property
    def has_fixed_work(self) -> bool:
        """Tell if all arms got the same events. Several clients and a window go by the clock."""
        return self.clients == 1 and not self.by_second


def screened_rates(samples: Iterable[Sample]) -> list[ScreenedRate]:
    return [
        ScreenedRate(sample.round, sample.arm, sample.test, sample.clients, sample.rate)
        for sample in samples
        if sample.screening and sample.rate
    ]
