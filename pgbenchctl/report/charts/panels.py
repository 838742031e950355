"""What each chart of ratios shows, for the page and the workbook alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model import GroupRow, Report, Result, TestRow
from pgbenchctl.report.charts import axes
from pgbenchctl.wording import with_clients

MEAN = "group mean"


@dataclass(frozen=True)
class Panel:
    """One group, at one client count, against one base."""

    title: str
    base: int
    arms: list[int]
    tests: list[TestRow]
    mean: GroupRow | None
    axis: axes.Axis

    def outliers(self) -> list[str]:
        """The tests that lie beyond the axis on some arm."""
        return [
            name
            for name, results in self.rows()[: len(self.tests)]
            if any(axes.is_drawn(each) and not self.axis.holds(each.ratio or 1) for each in results)
        ]

    def rows(self) -> list[tuple[str, list[Result]]]:
        found = [(row.statement or row.name, row.results) for row in self.tests]
        found += [(MEAN, self.mean.results)] if self.mean else []
        return [(name, [results[arm] for arm in self.arms]) for name, results in found]


def members(report: Report, group: GroupRow) -> list[TestRow]:
    return [row for row in report.tests if (row.group, row.clients) == (group.name, group.clients)]


def families(report: Report) -> dict[int, list[int]]:
    """By base, the arms that are compared with it."""
    found: dict[int, list[int]] = {}
    for index, base in report.pairs():
        found.setdefault(base, []).append(index)
    return found


def panels(report: Report) -> Iterator[Panel]:
    for base, arms in families(report).items():
        for group in report.groups:
            tests = members(report, group)
            results = [row.results[arm] for row in tests for arm in arms]
            if not any(each.ratio or each.verdict == "failed" for each in results):
                continue
            mean = group if group.results and len(tests) > 1 else None
            means = [mean.results[arm] for arm in arms] if mean else []
            axis = axes.for_ratios(results, report.margin, means)
            yield Panel(with_clients(group.title, group.clients), base, arms, tests, mean, axis)
