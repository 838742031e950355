"""Small charts of a test's rounds."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts import canvas as c
from pgbenchctl.report.charts.canvas import Canvas, Chart
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.wording import with_clients

# By arm.
_Values = dict[int, list[float | None]]


def _chart(report: Report, row: TestRow, what: str, values: _Values, relative: bool) -> Chart:
    name = with_clients(c.shortened(row.name, 70), row.clients)
    canvas = Canvas(c.NARROW, "PROVISIONAL: " * report.provisional + name, what)
    known = [each for own in values.values() for each in own if each]
    frame = Frame(canvas, axes.around(known + [1] * relative), 120)
    if relative:
        frame.mark_base()
    count = max(map(len, values.values()))
    numbers = report.rounds if len(report.rounds) == count else range(1, count + 1)
    xs = [frame.x((place + 0.5) / count) for place in range(count)]
    for place in range(0, count, math.ceil(count / 10)):
        canvas.text(xs[place], frame.bottom + 10, str(numbers[place]), "middle", c.MUTED)
    canvas.y += 22
    for arm, own in values.items():
        points = [(x, frame.y(value)) for x, value in zip(xs, own, strict=False) if value]
        style = c.style_of(arm)
        canvas.stroke(c.path_of(points), style.colour, 0.6)
        canvas.marks(points, style)
    canvas.legend([(c.style_of(arm), report.arms[arm].name) for arm in values])
    canvas.paragraph("The axis does not start at 0.")
    return Chart(f"{name} {what}", canvas.finished())


def _ratios(row: TestRow, ours: Result) -> list[float | None]:
    theirs = next(each for each in row.results if each.arm == ours.base)
    # A statement's samples are times.
    power = -1 if row.unit == "ms" else 1
    if len(ours.samples) != len(theirs.samples):
        return []
    pairs = zip(ours.samples, theirs.samples, strict=True)
    return [(own / base) ** power if own and base else None for own, base in pairs]


def charts(report: Report, row: TestRow) -> Iterator[Chart]:
    values = {arm: each.samples for arm, each in enumerate(row.results) if any(each.samples)}
    if max(map(len, values.values()), default=0) < 2:
        return
    by = "round" if row.paired else "run; the runs are not paired"
    yield _chart(report, row, f"{row.unit} by {by}", values, relative=False)
    if row.paired:
        ratios = {arm: _ratios(row, each) for arm, each in enumerate(row.results) if each.base}
        if ratios := {arm: own for arm, own in ratios.items() if any(own)}:
            bases = {row.results[arm].base for arm in ratios}
            what = f"speed relative to {bases.pop() if len(bases) == 1 else 'its base'}, by round"
            yield _chart(report, row, what, ratios, relative=True)
