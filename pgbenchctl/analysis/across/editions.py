"""The published suites give one test two names, and each edition groups them in its own way."""

from dataclasses import dataclass

from pgbenchctl.analysis.across.rows import Row
from pgbenchctl.analysis.across.series import Series
from pgbenchctl.model.saved import Fact

# The names and titles of groups for tests that no edition has.
_TPS, _QPS, _OTHER = ("tps", "throughput"), ("qps", "queries"), ("other", "other tests")
_STEPS = ("steps", "steps of the Insert Benchmark")


@dataclass(frozen=True)
class Edition:
    titles: dict[str, str]
    # By a test's name in this edition, the name that says its range; and by that, its group.
    full_names: dict[str, str]
    groups: dict[str, str]


def use_full_names(members: list[Series], editions: list[Edition]) -> None:
    full = {name: each for edition in editions for name, each in edition.full_names.items()}
    for series in members:
        if series.identity[Fact.TOOL] != "pgbench" and series.name in full:
            series.identity[Fact.TEST] = full[series.name]


def assign_groups(rows: list[Row], editions: list[Edition]) -> tuple[dict[str, str], set[str]]:
    """The title of each group in order, and those groups whose mean says something."""
    tests = [row for row in rows if not row.test.statement]
    names = [next(iter(row.lineup.values())).identity.get(Fact.TEST, "") for row in tests]
    of_runs = [each.whole.row for row in tests for each in row.lineup.values()]

    def fit(edition: Edition) -> tuple[int, int]:
        """A run directory's names are those of its own edition."""
        return sum(n in edition.full_names for n in of_runs), sum(
            n in edition.groups for n in names
        )

    edition = max(editions, key=fit)
    titles = dict(edition.titles)
    published = any(name in edition.groups for name in names)
    for row, name in zip(tests, names, strict=True):
        other, title = _TPS if row.test.unit == "transactions/s" else _OTHER if published else _QPS
        if next(iter(row.lineup.values())).identity[Fact.TOOL] == "insert":
            other, title = _STEPS
        row.test.group = edition.groups.get(name, other)
        titles.setdefault(row.test.group, title)
    return titles, set(edition.titles)
