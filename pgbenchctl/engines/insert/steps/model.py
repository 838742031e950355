"""These types hold a result's `details`, which only a step of the Insert Benchmark has."""

from dataclasses import dataclass

from pgbenchctl.model.sample import Debt
from pgbenchctl.report.document import Colour


@dataclass(frozen=True)
class Sla:
    """An Sla says whether the background inserts kept up with their target in every round."""

    rate: float
    target: float
    passed: bool


@dataclass
class Histogram:
    # These are the counts in the published buckets of response time.
    counts: list[int]
    max_seconds: float
    colour: Colour | None = None


@dataclass(frozen=True)
class FadeAndJump:
    """A FadeAndJump is one stretch in which the rate decayed and then sprang back."""

    round: int
    fade_from_second: int
    jump_at_second: int
    # This is the rate just before the jump, over that at the start of the fade.
    depth: float
    near_a_vacuum: bool


@dataclass(frozen=True)
class RoundTimeline:
    """A RoundTimeline is the Timeline of one round's sample, with the number of that round."""

    round: int
    per_second: dict[str, list[int]]
    slowest_seconds: dict[str, list[float]]
    debt: Debt
    first_client: list[int]
    steady: list[int]


@dataclass
class Colours:
    absolute: Colour | None = None
    relative: Colour | None = None


@dataclass
class StepResult:
    # Only a step with queries has an SLA.
    sla: Sla | None
    # This is `IO-bound`, `partly` or `cached`, if it is known.
    io: str | None
    # The keys are the roles: insert, delete or query.
    histograms: dict[str, Histogram]
    fade_and_jump: list[FadeAndJump]
    series: list[RoundTimeline]
    colours: Colours
