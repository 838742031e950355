"""A curve is one test along one or two of its axes, with the others held at one value."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Interval, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.suite.base import ending_of
from pgbenchctl.model.units import parse_size

_MOST_AXES = 2


def number_of(text: str) -> float | None:
    """Return the number that a value of an axis stands for, such as 1e6 or 64kB, if any."""
    if re.fullmatch(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([Ee][-+]?\d{1,2})?", text):
        return float(text.replace("_", ""))
    return parse_size(text)


@dataclass(frozen=True)
class Curve:
    # This is the name of the test, with the values of the axes that are held.
    name: str
    clients: int | None
    # Each axis has its values. Numbers are in rising order.
    axes: dict[str, list[str]]
    is_numeric: bool
    # The key has a value for each of `axes`. With --tests, some may be missing.
    rows: dict[tuple[str, ...], TestRow]


def _curves_of_one_test(stem: str, rows: list[TestRow]) -> list[Curve]:
    points = [row.axes or {} for row in rows]
    values = {axis: sorted({point[axis] for point in points}) for axis in points[0]}
    varied = [axis for axis in values if len(values[axis]) > 1]
    numeric = [axis for axis in varied if None not in map(number_of, values[axis])]
    drawn = {axis: sorted(values[axis], key=lambda text: number_of(text) or 0) for axis in numeric}
    axes = dict(list((drawn or {axis: values[axis] for axis in varied}).items())[:_MOST_AXES])
    curves: dict[str, Curve] = {}
    for row, point in zip(rows, points, strict=True) if axes else ():
        name = stem + ending_of({axis: point[axis] for axis in point if axis not in axes})
        curve = curves.setdefault(name, Curve(name, row.clients, axes, bool(numeric), {}))
        curve.rows[tuple(point[axis] for axis in axes)] = row
    return list(curves.values())


def curves_of(report: Report) -> list[Curve]:
    """Return the report's curves. They follow the numeric axes, if there are any."""
    by_test: dict[tuple[str, int | None], list[TestRow]] = defaultdict(list)
    for row in report.tests:
        if row.axes:
            by_test[row.stem, row.clients].append(row)
    return [
        curve for (stem, _), rows in by_test.items() for curve in _curves_of_one_test(stem, rows)
    ]


def time_of(row: TestRow, result: Result) -> tuple[float, Interval | None] | None:
    """Return an arm's own time in ms, with its interval over the rounds, unless it has none."""
    found = stats.estimate([math.log(row.ms(rate)) for rate in result.samples if rate])
    return (found.ratio, found.interval) if found and not result.error else None
