"""This module turns a report into the exit status that --fail-below asks for."""

from pgbenchctl.analysis.model import Report, TestRow, shortest_to_show
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode

PASSED, SLOWER, UNCERTAIN = 0, 1, 4


def _must_pass(row: TestRow, fail_below: float) -> bool:
    """Tell if the row counts. A script's rate stands in for a statement too short to judge."""
    longest = max(result.value or 0 for result in row.results)
    return not row.statement or (fail_below < 1 and longest > shortest_to_show(1 - fail_below))


def _status_of_pool(report: Report, fail_below: float) -> int:
    compared = [(row, result) for row in report.tests for result in row.results if result.base]
    # A test says itself which versions it is not for.
    compared = [pair for pair in compared if WarningCode.TEST_ABSENT not in pair[1].withheld]
    for _, result in compared:
        if result.verdict == Verdict.SLOWER and (result.ratio or 1) < fail_below:
            return SLOWER
    is_missed = any(WarningCode.PATCH_NOT_REACHED in result.withheld for _, result in compared)
    if is_missed or any(reach.is_missed for reach in report.reach):
        return UNCERTAIN
    passes = (
        result.verdict != Verdict.FAILED and result.interval and result.interval[0] >= fail_below
        for row, result in compared
        if _must_pass(row, fail_below)
    )
    return PASSED if compared and all(passes) else UNCERTAIN


def exit_status(report: Report, fail_below: float | None) -> int:
    if fail_below is None:
        return PASSED
    statuses = {_status_of_pool(pool, fail_below) for pool in report.pools()}
    return SLOWER if SLOWER in statuses else max(statuses)
