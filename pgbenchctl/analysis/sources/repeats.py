"""Saved runs that state no difference are taken for repeats. This check finds those that are not.

A page of notes often holds runs from before and after a change that pgbench does not print.
"""

from collections.abc import Iterator
from itertools import pairwise

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.sources.rows import MatchedRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import figure, listed

# Rates are far apart if the highest is so many times the lowest, or one is so many times the next.
_WIDEST_SPAN, _WIDEST_GAP = 1.5, 1.2
# Under a rate limit, queues make latencies vary much more than rates do.
_WIDEST_SPAN_OF_LATENCIES = 2
_MOST_SHOWN = 8


def _values(row: TestRow, arm: int) -> list[float]:
    return list(filter(None, row.results[arm].samples))


def _are_far_apart(row: TestRow, arm: int) -> bool:
    values = sorted(_values(row, arm))
    if len(values) < 2:
        return False
    if row.unit == "ms":
        return values[-1] >= _WIDEST_SPAN_OF_LATENCIES * values[0]
    has_gap = any(high >= _WIDEST_GAP * low for low, high in pairwise(values))
    return has_gap or values[-1] >= _WIDEST_SPAN * values[0]


def _overlap(row: TestRow, index: int, base: int) -> bool:
    ours, theirs = _values(row, index), _values(row, base)
    return bool(ours and theirs) and min(ours) <= max(theirs) and min(theirs) <= max(ours)


def _withholdings(draft: Report, rows: list[TestRow], arm: int) -> list[Withholding]:
    """Withhold the verdicts that could depend on which of the arm's runs were meant."""
    return [
        Withholding(result)
        for index, base in draft.pairs()
        for row in rows
        if arm in (index, base) and _overlap(row, index, base)
        for result in draft.result_and_mean(row, index)
    ]


def _message(name: str, title: str, row: TestRow, arm: int) -> str:
    values = _values(row, arm)
    if len(values) > _MOST_SHOWN:
        shown = f"from {figure(min(values))} to {figure(max(values))}"
    else:
        shown = listed(map(figure, values), _MOST_SHOWN)
    return (
        f"The {len(values)} runs of {title} in {name} are taken for repeats, but are far apart: "
        f"{shown} {row.unit}. If something changed between them, their mean is that of no run: "
        "split them into a file or folder for each server."
    )


def check(draft: Report, rows: list[MatchedRow]) -> Iterator[Finding]:
    for row in rows:
        for arm in (arm for arm, series in row.lineup.items() if series.readings):
            # A percentile is too noisy to tell.
            tests = filter(None, [row.test, row.latencies.get("mean")])
            if test := next((test for test in tests if _are_far_apart(test, arm)), None):
                message = _message(draft.arms[arm].name, row.title, test, arm)
                withholds = _withholdings(draft, row.with_parts, arm)
                yield Finding(WarningCode.REPEATS_DIFFER, message, withholds)
