"""Every comparison goes through this module, wherever its samples came from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from pgbenchctl.analysis.metrics import relative_hardware
from pgbenchctl.analysis.model import GroupRow, Report, Result, TestRow
from pgbenchctl.analysis.pairing import Pairing
from pgbenchctl.analysis.patterns import add_patterns
from pgbenchctl.analysis.verdicts import decided_results
from pgbenchctl.analysis.why.observations import add_observations
from pgbenchctl.model.sample import DRAIN
from pgbenchctl.model.warning import RunWarning


def group_rows(
    tests: list[TestRow], titles: dict[str, str], with_mean: Collection[str]
) -> list[GroupRow]:
    """Return the groups of a draft, for each client count in the order of `titles`."""
    groups = []
    for clients in dict.fromkeys(row.clients for row in tests):
        for name, title in titles.items():
            means = [Result(result.arm) for result in tests[0].results if name in with_mean]
            group = GroupRow(name, title, clients, means)
            if any(map(group.includes, tests)):
                groups.append(group)
        scripts = (row.group for row in tests if row.statement and row.clients == clients)
        # A mean over statements of any length would say nothing. The script's rate says it all.
        for name in dict.fromkeys(scripts):
            groups.append(GroupRow(name, f"statements of {name}", clients, []))
    return groups


def _add_estimates(draft: Report, pairing: Pairing) -> None:
    index, base_name = pairing.index, draft.arms[pairing.base].name
    drain = [TestRow(DRAIN, "", None, "s", None, True, draft.drain)] if draft.drain else []
    for row in draft.tests + drain:
        result, base = row.results[index], row.results[pairing.base]
        result.base = base_name
        result.relative_metrics = relative_hardware(result.metrics, base.metrics)
        result.failure = result.failure or base.failure
        row.results[index] = pairing.estimate_test(row)
    for group in draft.groups:
        if group.results:
            members = list(filter(group.includes, draft.tests))
            failures = (row.results[index].failure for row in members)
            group.results[index].base = base_name
            group.results[index].failure = next(filter(None, failures), None)
            group.results[index] = pairing.estimate_mean(group, members)


def compare(
    draft: Report, pairings: Sequence[Pairing], check: Callable[[Report], list[RunWarning]]
) -> Report:
    """Finish a draft, whose results have only their own arm's figures, and return it.

    There is a pairing for each arm that is not a base. `check` is given the draft once it has
    its estimates.
    """
    for pairing in pairings:
        _add_estimates(draft, pairing)
    warnings = check(draft)
    decided = decided_results(draft, warnings)

    def final(results: list[Result]) -> list[Result]:
        return [decided.get(result, result) for result in results]

    report = replace(
        draft,
        tests=[replace(row, results=final(row.results)) for row in draft.tests],
        groups=[replace(group, results=final(group.results)) for group in draft.groups],
        drain=final(draft.drain),
        warnings=[RunWarning(warning.code, warning.message) for warning in warnings],
    )
    add_patterns(report)
    add_observations(report)
    return report
