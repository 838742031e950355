"""This module draws a test along one numeric axis: each arm's time, and below that its ratio."""

from collections.abc import Sequence
from dataclasses import replace

from pgbenchctl.analysis.curves import Curve, number_of, time_of
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Interval
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts.canvas import (
    BAND,
    CHARACTER,
    INK,
    NARROW,
    Canvas,
    Style,
    path_of,
    shortened,
    style_of,
)
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.labels import chart_title, time_title
from pgbenchctl.wording import percent

# An axis is logarithmic if its ends are this factor apart.
_WIDE_SPAN = 20
# This share of the width stays free at either side.
_MARGIN = 0.06
# A mark has a value and perhaps an interval.
_Mark = tuple[float, Interval | None] | None


def _shares(values: list[str]) -> tuple[list[float], bool]:
    """Return how far along the axis each value is, and whether that is logarithmic."""
    numbers = [number_of(value) or 0 for value in values]
    low, high = numbers[0], max(numbers[-1], numbers[0] + 1e-9 * (1 + abs(numbers[0])))
    axis = axes.Axis(low, high, logarithmic=low > 0 and high / low >= _WIDE_SPAN)
    return [_MARGIN + (1 - 2 * _MARGIN) * axis.share(own) for own in numbers], axis.logarithmic


def _axis_for(marks: Sequence[_Mark], *always: float) -> axes.Axis:
    """Return a logarithmic axis that holds every mark, since a curve has no outliers."""
    values = [mark[0] for mark in marks if mark] + list(always)
    ends = [end for mark in marks if mark and mark[1] for end in mark[1]]
    # The interval of very few rounds must not flatten the curve.
    low, high = max(min(values + ends), min(values) / 2), min(max(values + ends), max(values) * 2)
    spare = max((high / low) ** 0.06, 1.01)
    return axes.Axis(low / spare, high * spare, logarithmic=True)


def _plot(frame: Frame, xs: list[float], marks: Sequence[_Mark], style: Style) -> None:
    canvas = frame.canvas
    points = [(x, frame.y(mark[0])) if mark else None for x, mark in zip(xs, marks, strict=True)]
    canvas.stroke(path_of(points), style.colour, 1.6)
    for point, mark in zip(points, marks, strict=True):
        if not (point and mark):
            continue
        if mark[1]:
            x, (low, high) = point[0], map(frame.y, mark[1])
            caps = f"M{x - 4:.1f} {low:.1f}h8M{x - 4:.1f} {high:.1f}h8"
            canvas.stroke(path_of([(x, low), (x, high)]) + caps, style.colour)
        canvas.marks([point], replace(style, hollow=not mark[1]))


def _label_values(frame: Frame, xs: list[float], values: list[str], name: str) -> None:
    """Write the axis's values under a frame, as far as they have room."""
    canvas, free_from = frame.canvas, 0.0
    for x, value in zip(xs, values, strict=True):
        label = shortened(value, 10)
        half = len(label) * CHARACTER / 2
        canvas.line((x, frame.bottom), (x, frame.bottom + 4), INK)
        if x - half >= free_from:
            canvas.text(min(x, canvas.width - half - 2), frame.bottom + 13, label, "middle")
            free_from = x + half + 4
    canvas.text(frame.x(0.5), frame.bottom + 29, shortened(name, 36), "middle", bold=True)
    canvas.y = frame.bottom + 40


class _Drawing:
    def __init__(self, report: Report, curve: Curve, title: str, width: int) -> None:
        self._report = report
        ((self._name, self._values),) = curve.axes.items()
        self._rows = [curve.rows.get((value,)) for value in self._values]
        self._shares, self._is_logarithmic = _shares(self._values)
        self._canvas = Canvas(width, chart_title(report, title))
        self._time_title = time_title(next(iter(curve.rows.values())))
        self._is_wide = width > NARROW

    def _frame(
        self, heading: str, axis: axes.Axis, height: int, of_ratios: bool = False
    ) -> tuple[Frame, list[float]]:
        self._canvas.paragraph(heading, colour=INK)
        frame = Frame(
            self._canvas, axis, height if self._is_wide else height * 3 // 4, 6, of_ratios
        )
        xs = list(map(frame.x, self._shares))
        _label_values(frame, xs, self._values, self._name)
        return frame, xs

    def _times(self) -> None:
        arms = range(len(self._report.arms))
        series = [
            [time_of(row, row.results[arm]) if row else None for row in self._rows] for arm in arms
        ]
        axis = _axis_for([mark for marks in series for mark in marks])
        frame, xs = self._frame(f"{self._time_title}, in ms. Lower is faster.", axis, 220)
        for arm, marks in enumerate(series):
            _plot(frame, xs, marks, style_of(arm))

    def _ratio(self, place: int, arm: int) -> _Mark:
        row = self._rows[place]
        ratio = row and axes.drawn_ratio(row.results[arm])
        return (ratio, row.results[arm].interval) if row and ratio else None

    def _ratios(self, base: int, arms: list[int]) -> None:
        margin, places = self._report.margin, range(len(self._rows))
        series = {arm: [self._ratio(place, arm) for place in places] for arm in arms}
        marks = [mark for own in series.values() for mark in own]
        heading = f"Speed relative to {self._report.arms[base].name}. Above 1 is faster."
        axis = _axis_for(marks, 1 - 1.5 * margin, 1 + 1.5 * margin)
        frame, xs = self._frame(heading, axis, 160, of_ratios=True)
        band = (frame.left, frame.y(1 + margin)), (frame.right, frame.y(1 - margin))
        self._canvas.box(*band, BAND, 0.7)
        frame.mark_base()
        for arm, own in series.items():
            _plot(frame, xs, own, style_of(arm))

    def draw(self, caption: str) -> str:
        canvas, report = self._canvas, self._report
        canvas.legend([(style_of(number), arm.name) for number, arm in enumerate(report.arms)])
        self._times()
        for base, arms in report.families().items():
            self._ratios(base, arms)
        scaled = "All axes are" if self._is_logarithmic else "The vertical axes are"
        notes = f"{scaled} logarithmic. Bars are 95% intervals, and a hollow mark has none."
        if report.pairs():
            notes += (
                " A time's interval includes the host's changing speed, which cancels in a ratio. "
                f"The band is ±{percent(report.margin)}."
            )
        canvas.paragraph(notes)
        canvas.paragraph(caption)
        return canvas.finished()


def draw(report: Report, curve: Curve, title: str, width: int, caption: str) -> str:
    return _Drawing(report, curve, title, width).draw(caption)
