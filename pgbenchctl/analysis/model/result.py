"""These types hold what one arm did in one row, and how it compares with its base."""

from dataclasses import dataclass, field
from typing import Final

from pgbenchctl.analysis.stats import Estimate
from pgbenchctl.model.codec import NOT_IN_JSON, OMITTED_IF_NONE, TextEnum
from pgbenchctl.model.sample import BySecond, Omission, QueryPlan, Sample
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode

LARGE_CHANGE = 0.10

Interval = tuple[float, float]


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
    # While these warnings stand, no number of rounds would make the result equivalent.
    obstacles: tuple[RunWarning, ...] = field(default=(), metadata=NOT_IN_JSON)
    # The result is slower or faster, but by too little to be worth a reader's alarm.
    is_small: bool = field(default=False, metadata=NOT_IN_JSON)
    evidence: Evidence = field(default_factory=Evidence, metadata=NOT_IN_JSON)

    def set_estimate(self, estimate: Estimate | None) -> None:
        if estimate:
            self.ratio, self.interval = estimate.ratio, estimate.interval
            self.p_value = estimate.p_value

    def looks_within(self, share: float) -> bool:
        """Return whether the ratio is that close to 1, whatever its interval."""
        return abs((self.ratio or 1) - 1) <= share

    @property
    def is_large(self) -> bool:
        # The ratio counts as it is printed, so that both 0.900 and 1.100 are large.
        return bool(self.ratio and round(abs(round(self.ratio, 3) - 1), 3) >= LARGE_CHANGE)

    @property
    def answered_differently(self) -> bool:
        """Return whether the arm failed by its answers alone, so that its ratio was measured."""
        return WarningCode.RESULTS_DIFFER in self.withheld

    @property
    def is_shown_to_differ(self) -> bool:
        return self.verdict in (Verdict.SLOWER, Verdict.FASTER)

    @property
    def is_notable(self) -> bool:
        """Return whether the result is slower or faster by more than a small change."""
        return self.is_shown_to_differ and not self.is_small

    @property
    def changed(self) -> bool:
        return self.is_shown_to_differ or (self.is_large and self.verdict != Verdict.FAILED)
