"""A panel is what one chart of ratios shows, on the page and in the workbook alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.charts import axes
from pgbenchctl.report.labels import mean_name
from pgbenchctl.wording import with_clients


@dataclass(frozen=True)
class Panel:
    """A Panel holds one group, at one number of clients, against one base."""

    title: str
    base: int
    arms: list[int]
    tests: list[TestRow]
    mean: GroupRow | None
    axis: axes.Axis

    def outliers(self) -> list[str]:
        """Return the tests that lie beyond the axis on some arm."""
        tests = self.rows()[: len(self.tests)]
        return [name for name, results in tests if any(map(self.is_cut_off, results))]

    def left_out(self) -> list[str]:
        """Return the tests that are no part of some arm's mean."""
        tests = self.rows()[: len(self.tests)]
        return [
            name for name, results in tests if any(own.evidence.is_outside_means for own in results)
        ]

    def is_cut_off(self, result: Result) -> bool:
        return axes.is_drawn(result) and not self.axis.holds(result.ratio or 1)

    def rows(self) -> list[tuple[str, list[Result]]]:
        found = [(row.statement or row.name, row.results) for row in self.tests]
        found += [(mean_name(self.mean), self.mean.results)] if self.mean else []
        return [(name, [results[arm] for arm in self.arms]) for name, results in found]


def panels(report: Report) -> Iterator[Panel]:
    for base, arms in report.families().items():
        for group in report.groups:
            tests = report.members(group)
            results = [row.results[arm] for row in tests for arm in arms]
            if not any(result.ratio or result.verdict == Verdict.FAILED for result in results):
                continue
            mean = group if group.results and len(tests) > 1 else None
            means = [mean.results[arm] for arm in arms] if mean else []
            axis = axes.for_ratios(results, report.margin, means)
            yield Panel(with_clients(group.title, group.clients), base, arms, tests, mean, axis)


def subtitle(report: Report, arms: list[int], base: int) -> str:
    subject = report.arms[arms[0]].name if len(arms) == 1 else "each server"
    unpaired = "" if all(map(report.is_paired, arms)) else " (unpaired)"
    return f"Speed of {subject} relative to {report.arms[base].name}{unpaired}. Above 1 is faster."
