"""This module draws one line of a history, with its intervals and its steps."""

import math

from pgbenchctl.analysis.history.model import Line, Step
from pgbenchctl.report.charts import axes
from pgbenchctl.report.charts.canvas import (
    BLUE,
    CHARACTER,
    GREY,
    INK,
    MUTED,
    NARROW,
    RED,
    Canvas,
    Style,
    path_of,
    shortened,
)
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.wording import signed

# With more points than fit at this distance, marks would hide each other.
_ROOM_FOR_A_MARK = 7


def _axis(line: Line) -> axes.Axis:
    """Return an axis that holds 1 and every ratio, since a step is no outlier."""
    values = [value for value in line.values if value and value.ratio]
    ratios = [0.98, 1.02, *(value.ratio or 1 for value in values)]
    ends = [end for value in values for end in value.interval or ()]
    # The interval of very few rounds must not flatten the line.
    low = max(min(ratios + ends), min(ratios) / 1.2)
    high = min(max(ratios + ends), max(ratios) * 1.2)
    spare = (high / low) ** 0.08
    return axes.Axis(low / spare, high * spare, logarithmic=True)


def _plot(frame: Frame, xs: list[float], line: Line) -> None:
    canvas, has_room = frame.canvas, (frame.right - frame.left) / len(xs) >= _ROOM_FOR_A_MARK
    known = [(x, own.ratio, own.interval) for x, own in zip(xs, line.values, strict=True) if own]
    known = [(x, ratio, interval) for x, ratio, interval in known if ratio]
    canvas.stroke(path_of((x, frame.y(ratio or 1)) for x, ratio, _ in known), GREY, 1)
    for x, ratio, interval in known:
        if interval:
            canvas.line((x, frame.y(interval[0])), (x, frame.y(interval[1])), INK, 1)
        if has_room:
            canvas.marks([(x, frame.y(ratio or 1))], Style(INK, "circle", hollow=not interval))


def _mark_steps(frame: Frame, xs: list[float], steps: list[Step]) -> None:
    for step in steps:
        x, change = (xs[step.before] + xs[step.at]) / 2, step.ratio_after / step.ratio_before
        colour = RED if change < 1 else BLUE
        frame.canvas.stroke(path_of([(x, frame.top), (x, frame.bottom)]), colour, 1.6, "5 3")
        middle = min(x, frame.right - 20)
        frame.canvas.text(middle, frame.top - 8, signed(change), "middle", colour, bold=True)


def _label_points(frame: Frame, xs: list[float], labels: list[str]) -> None:
    labels = [shortened(label, 12) for label in labels]
    half = (max(map(len, labels)) + 1) * CHARACTER / 2
    every = math.ceil(2 * half * len(xs) / (frame.right - frame.left))
    for x, label in list(zip(xs, labels, strict=True))[::every]:
        frame.canvas.line((x, frame.bottom), (x, frame.bottom + 4), MUTED)
        frame.canvas.text(min(x, frame.canvas.width - half), frame.bottom + 13, label, "middle")
    frame.canvas.y = frame.bottom + 26


def draw(
    line: Line, steps: list[Step], labels: list[str], title: str, subtitle: str, width: int
) -> str:
    canvas = Canvas(width, title, subtitle)
    canvas.y += 12 if steps else 0
    frame = Frame(canvas, _axis(line), 180 if width > NARROW else 130, of_ratios=True)
    frame.mark_base()
    xs = [frame.x((place + 0.5) / len(labels)) for place in range(len(labels))]
    _mark_steps(frame, xs, steps)
    _plot(frame, xs, line)
    _label_points(frame, xs, labels)
    note = "Bars are 95% intervals, and the axis is logarithmic."
    canvas.paragraph(f"{note} A dashed line is a step." if steps else note)
    return canvas.finished()
