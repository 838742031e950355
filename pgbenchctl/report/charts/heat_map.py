"""This module draws a test's ratio over two axes, as a grid of coloured cells."""

import math

from pgbenchctl.analysis.curves import Curve
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.charts import axes, panels
from pgbenchctl.report.charts.canvas import (
    BLUE,
    CHARACTER,
    EDGE,
    GRID,
    MUTED,
    RED,
    Canvas,
    Point,
    shortened,
)
from pgbenchctl.report.labels import SIGNS, chart_title, ratio_text

_CELL_HEIGHT, _WIDEST_CELL = 42, 150
# A cell needs this width for its interval, and this for its ratio.
_ROOM_FOR_AN_INTERVAL, _ROOM_FOR_A_RATIO = 76, 46
# Black text can be read on a colour up to this strength.
_STRONGEST = 0.6
# The strongest colour stands for at least this change, so that noise stays pale.
_LEAST_REACH = math.log(1.25)


def _cell(canvas: Canvas, corner: Point, width: float, result: Result | None, reach: float) -> None:
    (x, y), middle = corner, corner[0] + width / 2
    start, end = (x + 1, y + 1), (x + width - 1, y + _CELL_HEIGHT - 1)
    canvas.box(start, end, GRID, 0.35)
    if not (result and (ratio := axes.drawn_ratio(result))):
        is_failure = result and result.verdict == Verdict.FAILED
        text, colour = (SIGNS[Verdict.FAILED], RED) if is_failure else ("-", MUTED)
        canvas.text(middle, y + _CELL_HEIGHT / 2, text, "middle", colour)
        return
    strength = _STRONGEST * math.sqrt(abs(math.log(ratio)) / reach)
    if result.is_notable:
        canvas.box(start, end, BLUE if ratio > 1 else RED, round(strength, 3))
    sign = SIGNS[result.verdict or Verdict.INCONCLUSIVE]
    text = f"{sign} {ratio_text(ratio)}" if width >= _ROOM_FOR_A_RATIO else sign
    if result.interval and width >= _ROOM_FOR_AN_INTERVAL:
        canvas.text(middle, y + 14, text, "middle", bold=True)
        canvas.text(middle, y + 30, "..".join(map(ratio_text, result.interval)), "middle", size=11)
    else:
        canvas.text(middle, y + _CELL_HEIGHT / 2, text, "middle", size=11)


def draw(
    report: Report, curve: Curve, pair: tuple[int, int], title: str, width: int, caption: str
) -> str:
    index, base = pair
    canvas = Canvas(width, chart_title(report, title), panels.subtitle(report, [index], base))
    (down, row_values), (across, column_values) = curve.axes.items()
    labels = [shortened(text, 12) for text in (down, *row_values)]
    left = EDGE + 8 + max(map(len, labels)) * CHARACTER * 1.1
    cell_width = min(_WIDEST_CELL, (width - EDGE - left) / len(column_values))
    results = {point: row.results[index] for point, row in curve.rows.items()}
    ratios = filter(None, map(axes.drawn_ratio, results.values()))
    reach = max([_LEAST_REACH, *(abs(math.log(ratio)) for ratio in ratios)])

    middle = left + cell_width * len(column_values) / 2
    canvas.text(middle, canvas.y + 8, shortened(across, 30), "middle", bold=True)
    canvas.text(left - 8, canvas.y + 26, labels[0], "end", bold=True)
    # Where the columns are narrow, only some have room for their value.
    every = math.ceil(min(10, max(map(len, column_values))) * CHARACTER / cell_width)
    for place, value in list(enumerate(column_values))[::every]:
        canvas.text(
            left + (place + 0.5) * cell_width, canvas.y + 26, shortened(value, 10), "middle"
        )
    canvas.y += 36
    for label, row_value in zip(labels[1:], row_values, strict=True):
        canvas.text(left - 8, canvas.y + _CELL_HEIGHT / 2, label, "end")
        for place, value in enumerate(column_values):
            corner = left + place * cell_width, canvas.y
            _cell(canvas, corner, cell_width, results.get((row_value, value)), reach)
        canvas.y += _CELL_HEIGHT
    canvas.y += 8
    signs = ", ".join(f"{sign}\xa0{verdict}" for verdict, sign in SIGNS.items())
    canvas.paragraph(
        f"{signs}. Red is slower and blue faster; a larger change is darker. Intervals are 95%."
    )
    canvas.paragraph(caption)
    return canvas.finished()
