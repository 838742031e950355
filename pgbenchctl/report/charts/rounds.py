"""This module draws small charts of a test's rounds."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts.canvas import MUTED, NARROW, Canvas, path_of, shortened, style_of
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import chart_title
from pgbenchctl.wording import with_clients

# By the index of the arm, these are the values of its rounds.
_Values = dict[int, list[float | None]]


def _chart(
    report: Report, row: TestRow, what: str, values: _Values, words: str, relative: bool
) -> Chart:
    name = with_clients(shortened(row.name, 70), row.clients)
    canvas = Canvas(NARROW, chart_title(report, name), what)
    known = [value for own in values.values() for value in own if value]
    axis = replace(axes.around([*known, 1]), logarithmic=True) if relative else axes.around(known)
    frame = Frame(canvas, axis, 120, of_ratios=relative)
    if relative:
        frame.mark_base()
    count = max(map(len, values.values()))
    numbers = report.rounds if len(report.rounds) == count else range(1, count + 1)
    xs = [frame.x((place + 0.5) / count) for place in range(count)]
    for place in range(0, count, math.ceil(count / 10)):
        canvas.text(xs[place], frame.bottom + 10, str(numbers[place]), "middle", MUTED)
    canvas.y += 22
    for arm, own in values.items():
        points = [(x, frame.y(value)) for x, value in zip(xs, own, strict=False) if value]
        style = style_of(arm)
        canvas.stroke(path_of(points), style.colour, 0.6)
        canvas.marks(points, style)
    canvas.legend([(style_of(arm), report.arms[arm].name) for arm in values])
    canvas.paragraph(f"The axis does not start at 0. {words}")
    return Chart(f"{name} {what}", canvas.finished())


def _ratios(row: TestRow, ours: Result) -> list[float | None]:
    theirs = next(result for result in row.results if result.arm == ours.base)
    # A statement's samples are times.
    power = -1 if row.unit == "ms" else 1
    if len(ours.samples) != len(theirs.samples):
        return []
    pairs = zip(ours.samples, theirs.samples, strict=True)
    return [(own / base) ** power if own and base else None for own, base in pairs]


def charts(context: Context, row: TestRow) -> Iterator[Chart]:
    report = context.report
    values = {arm: result.samples for arm, result in enumerate(row.results) if any(result.samples)}
    if max(map(len, values.values()), default=0) < 2:
        return
    by = "round" if row.paired else "run; the runs are not paired"
    words = caption(context, [row])
    yield _chart(report, row, f"{row.unit} by {by}", values, words, relative=False)
    if row.paired:
        ratios = {
            arm: _ratios(row, result) for arm, result in enumerate(row.results) if result.base
        }
        if ratios := {arm: own for arm, own in ratios.items() if any(own)}:
            bases = {row.results[arm].base for arm in ratios}
            what = f"speed relative to {bases.pop() if len(bases) == 1 else 'its base'}, by round"
            yield _chart(report, row, what, ratios, words, relative=True)
