"""Every comparison goes through this module, wherever its samples came from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from pgbenchctl.analysis.differences import largest_small_change
from pgbenchctl.analysis.each_setting import attribution_of
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.analysis.pairing import Pairing
from pgbenchctl.analysis.verdicts import Finding, decided_results
from pgbenchctl.analysis.why.observations import add_observations
from pgbenchctl.analysis.why.patterns import add_patterns
from pgbenchctl.model.warning import RunWarning


def group_rows(
    tests: list[TestRow], titles: dict[str, str], with_mean: Collection[str]
) -> list[GroupRow]:
    """Return the groups of a draft, for each client count in the order of `titles`."""
    groups = []
    workloads = {row.workload: row.workload for row in tests if row.workload}
    for clients in dict.fromkeys(row.clients for row in tests):
        for name, title in (titles | workloads).items():
            has_mean = name in with_mean or name in workloads
            means = [Result(result.arm) for result in tests[0].results if has_mean]
            group = GroupRow(name, title, clients, means, is_workload=name in workloads)
            if any(map(group.includes, tests)):
                groups.append(group)
        scripts = (row.group for row in tests if row.statement and row.clients == clients)
        # A mean over statements of any length would say nothing. The script's rate says it all.
        for name in dict.fromkeys(scripts):
            groups.append(GroupRow(name, f"statements of {name}", clients, []))
    return groups


def _final_warning(draft: Report, warning: RunWarning) -> RunWarning:
    """Return the warning without its results. A finding is about the tests that it touches."""
    if not isinstance(warning, Finding):
        return warning
    touched = {withholding.result for withholding in warning.withholds}
    tests = warning.tests or [row.name for row in draft.tests if touched.intersection(row.results)]
    return RunWarning(warning.code, warning.message, tests=tests, is_needless=warning.is_needless)


def _mark_small_changes(report: Report) -> None:
    for index, base in report.pairs():
        limit = largest_small_change(report.arms[index], report.arms[base], report.margin)
        for result in (row.results[index] for row in report.rows() if row.results):
            result.is_small = result.is_shown_to_differ and result.looks_within(limit)


def compare(
    draft: Report, pairings: Sequence[Pairing], check: Callable[[Report], list[RunWarning]]
) -> Report:
    """Finish a draft, whose results have only their own arm's figures, and return it.

    There is a pairing for each arm that is not a base. `check` is given the draft once it has
    its estimates.
    """
    for pairing in pairings:
        pairing.add_estimates(draft)
    warnings = check(draft)
    decided = decided_results(draft, warnings)

    def final(results: list[Result]) -> list[Result]:
        return [decided.get(result, result) for result in results]

    report = replace(
        draft,
        tests=[replace(row, results=final(row.results)) for row in draft.tests],
        groups=[replace(group, results=final(group.results)) for group in draft.groups],
        drain=final(draft.drain),
        warnings=[_final_warning(draft, warning) for warning in warnings],
    )
    if pairings and all(row.weight for row in report.tests):
        clients, first = [row.clients for row in report.tests], pairings[0].index
        report.tests.sort(key=lambda row: (clients.index(row.clients), row.rank(first)))
    _mark_small_changes(report)
    add_patterns(report)
    add_observations(report)
    report.each_setting = None if report.inputs else attribution_of(report)
    return report
