"""These types record what an `explain` run finds on each arm."""

from dataclasses import dataclass, field
from typing import Any

from pgbenchctl.model.codec import Sparse

# This is the JSON that EXPLAIN prints, or one node of it. Its keys vary with node and version.
ExplainOutput = dict[str, Any]


@dataclass(frozen=True)
class ExplainedStatement:
    label: str
    # This is the number of rows that the statement covers, if it has such a width.
    range: int | None
    sql: str
    # Each repeat is the output of one EXPLAIN ANALYZE, with a `Name` added to each node.
    repeats: list[ExplainOutput]
    # This is set if most repeats had a generic plan.
    generic: bool = False


@dataclass(frozen=True)
class FoldedStacks:
    # This is the event that perf counted, or None if it took no sample.
    event: str | None
    samples: int
    # This gives the weight of each call stack. Its frames are joined by `;`, outermost first.
    stacks: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class StackProfile(FoldedStacks):
    """A StackProfile is what perf saw of one server during the timed part of a test."""

    # This says whether perf lost samples.
    lost: bool = False
    frequency: int
    operations: float | None
    seconds: float | None
    cpu_seconds: float | None


@dataclass
class ArmFindings(Sparse):
    """ArmFindings is the content of drill-ID.json."""

    statements: list[ExplainedStatement] = field(default_factory=list)
    profile: StackProfile | None = None
    # This is the first failure on the arm.
    error: str | None = None


def findings_file(arm_id: str) -> str:
    return f"drill-{arm_id}.json"
