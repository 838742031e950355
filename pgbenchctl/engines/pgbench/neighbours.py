"""This check finds small changes in a statement that a large one beside it may have caused.

A statement leaves its session's memory and the CPU's caches to the next. One that does three times
the work was seen to move an untouched statement by 1% to 3%.
"""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding, decided_results
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import listed

# A neighbour's time must have changed by this factor, and by this multiple of the small change.
_LARGE_FACTOR, _TIMES_AS_MUCH = 1.5, 10
# No neighbour is held to explain a change of more than this.
_LARGEST_LEAK = 0.04


def _moved_ms(row: TestRow, index: int, base: int) -> float:
    return abs((row.results[index].value or 0) - (row.results[base].value or 0))


def _suspects(rows: list[TestRow], index: int, base: int) -> list[TestRow]:
    """Return the statements whose change is small enough to have come from another of these."""
    ratios = [(row, ratio) for row in rows if (ratio := row.results[index].ratio)]
    large = [row for row, ratio in ratios if max(ratio, 1 / ratio) >= _LARGE_FACTOR]
    most_ms = max((_moved_ms(row, index, base) for row in large), default=0) / _TIMES_AS_MUCH
    small = [row for row, ratio in ratios if abs(ratio - 1) <= _LARGEST_LEAK]
    return [row for row in small if _moved_ms(row, index, base) < most_ms]


def check(draft: Report) -> Iterator[Finding]:
    decided = decided_results(draft, [])
    for index, base in draft.pairs():
        changed = [
            row
            for script in draft.whole_tests()
            for row in _suspects(list(draft.statements_of(script).values()), index, base)
            if decided[row.results[index]].is_shown_to_differ
        ]
        if changed:
            yield Finding(
                WarningCode.NEIGHBOUR_CHANGED,
                f"On {draft.arms[index].name}, the small change in "
                f"{listed(row.name for row in changed)} may come from a large one in another "
                "statement, so it has no verdict. To judge it, run it in a script of its own.",
                [Withholding(row.results[index], keeps_interval=True) for row in changed],
            )
