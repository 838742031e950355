"""--fail-below: a report as an exit status."""

from pgbenchctl.analysis.model import FAILED, Report

PASSED, SLOWER, UNCERTAIN = 0, 1, 4


def exit_status(report: Report, fail_below: float | None) -> int:
    if fail_below is None:
        return PASSED
    compared = [each for row in report.tests for each in row.results if each.base]
    if any(each.verdict == "slower" and (each.ratio or 1) < fail_below for each in compared):
        return SLOWER
    ruled_out = (
        each.verdict != FAILED and each.interval and each.interval[0] >= fail_below
        for each in compared
    )
    return PASSED if compared and all(ruled_out) else UNCERTAIN
