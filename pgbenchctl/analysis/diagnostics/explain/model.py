"""These types hold a close look at one test. Their fields are the keys of its JSON."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import NOT_IN_JSON
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.warning import RunWarning

# By call stack, Stacks holds the microseconds for each operation.
Stacks = dict[str, float]


@dataclass
class Executions:
    """Executions sums up one arm's repeats of one statement. Its figures are medians."""

    arm: str
    execution_ms: float
    planning_ms: float | None
    # This is its median time over the base's, so above 1 is slower.
    time_ratio: float | None
    # This is the median of the same ratio within each pair of repeats, which had the same values.
    paired_ratio: float | None
    counts: dict[str, float]
    repeats_ms: list[float]
    # This is from the repeat in which the first arm had its median time.
    plan: ExplainOutput


@dataclass
class Statement:
    label: str
    range: int | None
    sql: str
    # These are in the order of the arms. An arm that did not run the statement has None.
    results: list[Executions | None]


@dataclass
class Function:
    """A Function's times are for each operation, with the system libraries and kernel under it."""

    name: str
    base_us: float
    arm_us: float
    change_us: float
    # This says whether the change is larger than sampling alone would be likely to make it.
    beyond_sampling: bool
    # If most of the change is outside the server, this names the function that was called there.
    mostly_in: str | None


@dataclass
class ProfileChange:
    """A ProfileChange compares two profiles. Each pair has the base's figure, then the arm's."""

    arm: str
    base: str
    event: str | None
    samples: tuple[int, int]
    elapsed_us: tuple[float, float]
    cpu_us: tuple[float, float]
    # Those that moved most come first.
    functions: list[Function]
    stacks: tuple[Stacks, Stacks] = field(metadata=NOT_IN_JSON)
    # This is the name of the file that holds the graph.
    flame_graph: str | None = None


@dataclass
class Explanation:
    run: str
    test: str
    clients: int
    host: str
    arms: list[str]
    # This names each arm's base. A base is its own.
    bases: list[str]
    # These say what the original run found.
    measured: list[str]
    statements: list[Statement]
    profiles: list[ProfileChange]
    warnings: list[RunWarning]


def shown_pairs(arms: list[str], bases: list[str]) -> list[tuple[str, str]]:
    """Return each base with an arm that is compared to it. A lone arm is paired with itself."""
    pairs = list(zip(bases, arms, strict=True))
    return [(base, arm) for base, arm in pairs if base != arm] or pairs[:1]
