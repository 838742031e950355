"""This module takes what the search needs from the report of one of its sweeps."""

from collections.abc import Callable

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.diagnostics.bisection.model import RowKey, Speeds, SweepSpeeds
from pgbenchctl.analysis.differences import same_server_code
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.stats import half_width
from pgbenchctl.model.warning import RunWarning, WarningCode

_LAYOUT_CODES = {WarningCode.CODE_LAYOUT, WarningCode.MODULE_LAYOUT}
_RELEVANT_CODES = _LAYOUT_CODES | {
    WarningCode.TEST_FAILED,
    WarningCode.RESULTS_DIFFER,
    WarningCode.CLIENTS_WAITED,
    WarningCode.ASSERTIONS,
    WarningCode.UNOPTIMISED,
    WarningCode.HOST_BUSY,
    WarningCode.HOST_THROTTLED,
    WarningCode.TUNING_LOST,
    WarningCode.TUNING_UNMET,
    WarningCode.HOSTS_DISAGREE,
    WarningCode.DATA_DIFFERS,
    WarningCode.SLA_FAILED,
    WarningCode.PLANS_DIFFER,
    WarningCode.DISK_READS,
}


def _speeds(row: TestRow) -> Speeds:
    """Return the arms' log speeds in each round that all of them finished."""
    arms = [row.log_speeds(index) for index in range(len(row.results))]
    return [[arm[turn] for arm in arms] for turn in arms[0] if all(turn in arm for arm in arms)]


def _rounding(row: TestRow) -> float:
    """Return how much wider the report's interval is than the spread of the rounds explains."""
    reported = row.results[1].interval
    unrounded = stats.estimate([speeds[1] - speeds[0] for speeds in _speeds(row)])
    if not (reported and unrounded and unrounded.interval):
        return 0
    return max(0, half_width(reported) - half_width(unrounded.interval))


def relevant_warnings(report: Report) -> list[RunWarning]:
    """Return the warnings that bear on a bisection's answer."""
    warnings = (warning for pool in report.pools() for warning in pool.warnings)
    return [warning for warning in warnings if warning.code in _RELEVANT_CODES]


def sweep_speeds(report: Report, is_wanted: Callable[[TestRow], bool]) -> SweepSpeeds:
    rows: dict[RowKey, Speeds] = {}
    errors: dict[RowKey, str] = {}
    rounding: dict[RowKey, float] = {}
    for row in (row for pool in report.pools() for row in pool.tests if is_wanted(row)):
        key = row.name, row.clients
        if failed := next((result for result in row.results if result.error), None):
            errors[key] = f"{row.name} failed on {failed.arm}: {failed.error}"
        else:
            rows.setdefault(key, []).extend(_speeds(row))
            rounding[key] = _rounding(row)
    codes = {warning.code for warning in relevant_warnings(report)}
    is_same = same_server_code(report.arms[-1], report.arms[0])
    return SweepSpeeds(
        {key: speeds for key, speeds in rows.items() if speeds and key not in errors},
        problem=next(iter(errors.values()), None),
        fixed_layout=bool(codes & _LAYOUT_CODES),
        same_server=is_same and WarningCode.MODULE_LAYOUT not in codes,
        rounding=rounding,
    )
