"""--fail-below: a report as an exit status."""

from pgbenchctl.analysis.model import FAILED, Report, TestRow
from pgbenchctl.engines.pgbench.checks import shortest_to_show

PASSED, SLOWER, UNCERTAIN = 0, 1, 4


def _could_be_cleared(row: TestRow, fail_below: float) -> bool:
    """Not a statement that never ran, or one too short for pgbench to show. tps covers those."""
    longest = max(each.value or 0 for each in row.results)
    return not row.statement or (fail_below < 1 and longest > shortest_to_show(1 - fail_below))


def _of_pool(report: Report, fail_below: float) -> int:
    compared = [each for row in report.tests for each in row.results if each.base]
    if any(each.verdict == "slower" and (each.ratio or 1) < fail_below for each in compared):
        return SLOWER
    ruled_out = (
        each.verdict != FAILED and each.interval and each.interval[0] >= fail_below
        for row in report.tests
        if _could_be_cleared(row, fail_below)
        for each in row.results
        if each.base
    )
    return PASSED if compared and all(ruled_out) else UNCERTAIN


def exit_status(report: Report, fail_below: float | None) -> int:
    if fail_below is None:
        return PASSED
    found = {_of_pool(pool, fail_below) for pool in report.pools()}
    return SLOWER if SLOWER in found else max(found)
