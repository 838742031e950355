"""This module draws a step second by second, in a chart for each arm on the same axes."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.model import TestRow
from pgbenchctl.engines.insert.report import seconds
from pgbenchctl.engines.insert.steps.model import RoundTimeline, StepResult
from pgbenchctl.report.charts.axes import Axis
from pgbenchctl.report.charts.canvas import (
    BLUE,
    GREEN,
    GRID,
    INK,
    MUTED,
    NARROW,
    RED,
    Canvas,
    Point,
    Style,
    path_of,
)
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart
from pgbenchctl.wording import with_clients

FEWEST_SECONDS = 2
_BINS = 140
_ROLES = {
    "query": ("queries", Style(BLUE)),
    "insert": ("inserts", Style(INK, dashes="5 2")),
    "delete": ("deletes", Style(RED, dashes="1.5 2")),
}


def _length(series: RoundTimeline) -> int:
    return max(map(len, series.per_second.values()))


class _Step:
    """A Step draws its rounds side by side, so that none hides a stall in another."""

    def __init__(self, every: list[RoundTimeline]) -> None:
        """Choose the axes, from the rounds of every arm."""
        self._numbers = sorted({series.round for series in every})
        self._seconds = max(map(_length, every))
        # A bin has this many seconds.
        self._size = math.ceil(self._seconds / max(1, _BINS // len(self._numbers)))
        self._roles = [role for role in _ROLES if any(role in own.per_second for own in every)]
        self._rates = {
            role: Axis(0, 1.05 * max(1, *(max(own.per_second.get(role, [0])) for own in every)))
            for role in self._roles
            if role != "delete"
        }
        times = [own for series in every for own in series.slowest_seconds.values()]
        low = min(min(filter(None, own), default=1) for own in times)
        # This axis is in ms, with some room at either end.
        self._slowest = Axis(low * 700, max(low, *map(max, times)) * 1500, logarithmic=True)

    def _style(self, role: str) -> Style:
        style = _ROLES[role][1]
        return Style(style.colour) if role == self._roles[0] else style

    def _x(self, frame: Frame, series: RoundTimeline, second: float) -> float:
        room = 0.96 if len(self._numbers) > 1 else 1
        share = self._numbers.index(series.round) + room * min(1, second / self._seconds)
        return frame.x(share / len(self._numbers))

    def _frame(self, canvas: Canvas, title: str, axis: Axis, height: int) -> Frame:
        canvas.y += 6
        canvas.paragraph(title, colour=INK)
        frame = Frame(canvas, axis, height, 4 if height > 50 else 3)
        for place in range(1, len(self._numbers)):
            x = frame.x(place / len(self._numbers))
            canvas.line((x, frame.top), (x, frame.bottom), MUTED, 0.6)
        canvas.y += 4
        return frame

    def _rate(self, canvas: Canvas, role: str, rounds: list[RoundTimeline]) -> None:
        headline = role == self._roles[0]
        title = f"{'' if headline else 'background '}{_ROLES[role][0]} per second"
        frame = self._frame(canvas, title, self._rates[role], 84 if headline else 40)
        colour = _ROLES[role][1].colour
        for series in rounds:
            # The seconds at either end are only partly worked, and would look like stalls.
            first, last = series.steady
            bins = seconds.binned(series.per_second.get(role, []), first, last, self._size)
            edges = [
                (self._x(frame, series, at), part) for part in bins for at in (part.start, part.end)
            ]
            if edges and self._size > 1:
                outline = [(x, frame.y(part.high)) for x, part in edges]
                outline += [(x, frame.y(part.low)) for x, part in reversed(edges)]
                canvas.fill(path_of(outline), colour, 0.35)
            if edges:
                canvas.stroke(path_of((x, frame.y(part.mean)) for x, part in edges), colour, 1.3)

    def _response(self, canvas: Canvas, rounds: list[RoundTimeline]) -> Frame:
        frame = self._frame(canvas, "maximum response time, ms (log)", self._slowest, 84)
        for series in rounds:
            for role, times in series.slowest_seconds.items():
                points: list[Point | None] = []
                for part in seconds.binned(times, 0, len(times), self._size):
                    for at in (part.start, part.end):
                        point = self._x(frame, series, at), frame.y(part.high * 1000)
                        points.append(point if part.high else None)
                style = self._style(role)
                canvas.stroke(path_of(points), style.colour, 1.2, style.dashes)
        return frame

    def _maintenance(self, canvas: Canvas, frame: Frame, rounds: list[RoundTimeline]) -> None:
        debts = [series.debt for series in rounds]
        vacuums = [(debt.second, debt.vacuuming, debt.autovacuums) for debt in debts]
        checkpoints = [(debt.second, debt.checkpointing, debt.checkpoints) for debt in debts]
        bars = (("vacuum", vacuums, "#b07c00"), ("checkpt", checkpoints, GREEN))
        for label, readings, colour in bars:
            top = canvas.y + 4
            canvas.text(frame.left - 4, top + 5, label, "end", MUTED)
            canvas.box((frame.left, top), (frame.right, top + 10), GRID, 0.4)
            for series, own in zip(rounds, readings, strict=True):
                for span in seconds.spans(*own, self._size / 4):
                    start, end = (self._x(frame, series, at) for at in span)
                    canvas.box((start, top), (max(end, start + 1.5), top + 10), colour)
            canvas.y += 15

    def _time_axis(self, canvas: Canvas, frame: Frame) -> None:
        count, y = len(self._numbers), canvas.y + 10
        if count == 1:
            for tick in Axis(0, self._seconds).ticks(min(5, self._seconds)):
                canvas.text(frame.x(tick / self._seconds) - 2, y, f"{tick:g}", "middle", MUTED)
        for place in range(0, count if count > 1 else 0, math.ceil(count / 10)):
            label = ("round " if count < 5 else "") + str(self._numbers[place])
            canvas.text(frame.x((place + 0.5) / count), y, label, "middle", MUTED)
        canvas.y += 22

    def draw(self, title: str, subtitle: str, rounds: list[RoundTimeline]) -> Chart:
        canvas = Canvas(NARROW, title, subtitle)
        for role in self._rates:
            self._rate(canvas, role, rounds)
        frame = self._response(canvas, rounds)
        self._maintenance(canvas, frame, rounds)
        self._time_axis(canvas, frame)
        canvas.legend([(self._style(role), _ROLES[role][0]) for role in self._roles])
        note = f"Each round spans {self._seconds} s." if len(self._numbers) > 1 else "In seconds."
        note += " Bars mark vacuums and checkpoints."
        if self._size > 1:
            note += f" Rates are means of {self._size} s, shaded from the worst second to the best."
        canvas.paragraph(note)
        return Chart(title, canvas.finished())


def charts(row: TestRow, subtitle: str) -> Iterator[Chart]:
    by_arm = {
        result.arm: rounds
        for result in row.results
        if isinstance(result.details, StepResult)
        and (rounds := [series for series in result.details.series if series.per_second])
    }
    every = [series for rounds in by_arm.values() for series in rounds]
    steady = (series.steady[1] - series.steady[0] for series in every)
    # An index counts its rows only when it is done.
    if row.unit != "indexed rows/s" and max(steady, default=0) >= FEWEST_SECONDS:
        step = _Step(every)
        for arm, rounds in by_arm.items():
            title = with_clients(f"{row.name} on {arm}", row.clients)
            yield step.draw(title, subtitle, rounds)
