"""A close look at one test. Its fields are the keys of the JSON of `explain`."""

from dataclasses import dataclass, field
from typing import Any

from pgbenchctl.model.warning import RunWarning


@dataclass
class Executions:
    """One arm's of one statement. Figures are medians over the repeats."""

    arm: str
    execution_ms: float
    planning_ms: float | None
    # Its time over the base's, so above 1 is slower.
    time_ratio: float | None
    counts: dict[str, float]
    repeats_ms: list[float]
    # EXPLAIN's JSON, of the repeat in which the first arm had its median time.
    plan: dict[str, Any]


@dataclass
class Statement:
    label: str
    range: int | None
    sql: str
    # In the order of the arms. Nothing for one that did not run it.
    results: list[Executions | None]


@dataclass
class Function:
    """Its times are for each operation, and include the system libraries and kernel under it."""

    name: str
    base_us: float
    arm_us: float
    change_us: float
    # Whether the change is larger than the chance of sampling makes likely.
    beyond_sampling: bool
    # Where outside the server most of the change is, if it is.
    mostly_in: str | None


@dataclass
class ProfileChange:
    arm: str
    base: str
    event: str
    # Each of these has the base's figure and then the arm's.
    samples: tuple[int, int]
    elapsed_us: tuple[float, float]
    cpu_us: tuple[float, float]
    # Those that moved most come first.
    functions: list[Function]
    # Microseconds for each operation by call stack, for the flame graph. Not in the JSON.
    stacks: tuple[dict[str, float], dict[str, float]]
    flame_graph: str | None = None


@dataclass
class Explanation:
    run: str
    test: str
    clients: int
    host: str
    arms: list[str]
    # By arm, the place of its base.
    bases: list[int]
    # What the run itself found.
    measured: list[str]
    statements: list[Statement]
    profiles: list[ProfileChange]
    warnings: list[RunWarning] = field(default_factory=list)

    def pairs(self) -> list[tuple[int, int]]:
        return [(index, base) for index, base in enumerate(self.bases) if index != base]
