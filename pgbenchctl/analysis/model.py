"""A finished comparison. Its fields are the keys of the report's JSON."""

from dataclasses import dataclass, field
from typing import Any

from pgbenchctl.results.model import Arm, Notice

FAILED = "failed"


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
    # By statement, each shape of plan that was seen.
    plans: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class TestRow:
    name: str
    group: str
    clients: int
    unit: str
    schedule: str | None
    paired: bool
    results: list[Result]
    # For a statement of a pgbench script: its position and text. Its group is the script's test.
    statement: str | None = None


@dataclass
class GroupRow:
    name: str
    title: str
    clients: int
    results: list[Result]


@dataclass
class Report:
    run: str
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
    warnings: list[Notice] = field(default_factory=list)
    summary: str = ""
    # The program that sent the queries.
    client: str = "native"

    def pairs(self) -> list[tuple[int, int]]:
        """The places in `arms` of each arm that is compared, and of its base."""
        names = [arm.name for arm in self.arms]
        results = enumerate(self.tests[0].results)
        return [(index, names.index(each.base)) for index, each in results if each.base]
