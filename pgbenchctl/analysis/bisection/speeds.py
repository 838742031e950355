"""What the search takes from the report of one of its sweeps."""

import math
from collections.abc import Callable

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.bisection.model import Measured, Row, Speeds
from pgbenchctl.analysis.model import Report, TestRow
from pgbenchctl.analysis.precision import half_width
from pgbenchctl.model.warning import RunWarning

_OF_LAYOUT = ("code-layout", "module-layout")
_BEARING = (
    *(*_OF_LAYOUT, "test-failed", "assertions", "unoptimised", "host-busy", "host-throttled"),
    *("hosts-disagree", "data-differs", "sla-failed", "plans-differ", "disk-reads"),
)


def _speeds(row: TestRow) -> Speeds:
    sign = -1 if row.unit == "ms" else 1
    rounds = zip(*(each.samples for each in row.results), strict=True)
    return [[sign * math.log(value or 1) for value in each] for each in rounds if all(each)]


def _rounding(row: TestRow) -> float:
    """What the report's interval has beyond the spread of the rounds."""
    told = row.results[1].interval
    own = stats.estimate([each[1] - each[0] for each in _speeds(row)])
    return (
        max(0, half_width(told) - half_width(own.interval)) if told and own and own.interval else 0
    )


def measured(report: Report, wanted: Callable[[TestRow], bool]) -> Measured:
    rows: dict[Row, Speeds] = {}
    errors: dict[Row, str] = {}
    rounding: dict[Row, float] = {}
    for row in (each for pool in report.pools() for each in pool.tests if wanted(each)):
        key = row.name, row.clients
        if failed := next((each for each in row.results if each.error), None):
            errors[key] = f"{row.name} failed on {failed.arm}: {failed.error}"
        else:
            rows.setdefault(key, []).extend(_speeds(row))
            rounding[key] = _rounding(row)
    return Measured(
        {key: speeds for key, speeds in rows.items() if speeds and key not in errors},
        problem=next(iter(errors.values()), None),
        fixed_layout=any(each.code in _OF_LAYOUT for each in warnings(report)),
        rounding=rounding,
    )


def warnings(report: Report) -> list[RunWarning]:
    return [each for pool in report.pools() for each in pool.warnings if each.code in _BEARING]
