"""This module draws a test second by second, in a chart for each arm on the same axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pgbenchctl.model.upkeep import Span, joined
from pgbenchctl.report.charts.axes import Axis
from pgbenchctl.report.charts.bins import binned
from pgbenchctl.report.charts.canvas import (
    GREEN,
    GRID,
    INK,
    MUTED,
    NARROW,
    Canvas,
    Point,
    Style,
    path_of,
)
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart

FEWEST_SECONDS = 2
_BINS = 140
_VACUUM_COLOUR = "#b07c00"


@dataclass(frozen=True)
class Trace:
    """A Trace is one arm's round. Its series are by the kind of event, such as `queries`."""

    round: int
    # Every client was at work from the first of these two seconds to the second.
    whole_seconds: Sequence[int]
    per_second: dict[str, list[int]]
    latencies_ms: dict[str, list[float]]
    vacuums: list[Span]
    checkpoints: list[Span]
    checkpoint_ends: Sequence[float] = ()

    @property
    def seconds(self) -> int:
        last_end = math.ceil(max(self.checkpoint_ends, default=0))
        return max(last_end, *map(len, self.per_second.values()))


class Timelines:
    """Timelines draws an arm's rounds side by side, so that none hides a stall in another."""

    def __init__(self, every: list[Trace], styles: dict[str, Style], latency_name: str) -> None:
        """Choose the axes, from the rounds of every arm. The first style is of the main events."""
        self._numbers = sorted({trace.round for trace in every})
        self._seconds = max(trace.seconds for trace in every)
        # A bin has this many seconds.
        self._size = math.ceil(self._seconds / max(1, _BINS // len(self._numbers)))
        self._styles, self._latency_name = styles, latency_name
        self._rates = {
            kind: Axis(0, 1.05 * max(1, *(max(own.per_second.get(kind) or [0]) for own in every)))
            for kind in styles
            if any(kind in trace.per_second for trace in every)
        }
        times = [ms for trace in every for own in trace.latencies_ms.values() for ms in own if ms]
        low, high = min(times, default=1), max(times, default=1)
        self._latency_axis = Axis(low * 0.7, high * 1.5, logarithmic=True)

    def _x(self, frame: Frame, trace: Trace, second: float) -> float:
        room = 0.96 if len(self._numbers) > 1 else 1
        share = self._numbers.index(trace.round) + room * min(1, second / self._seconds)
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

    def _rate(self, canvas: Canvas, kind: str, rounds: list[Trace]) -> None:
        is_main = kind == next(iter(self._styles))
        title = f"{'' if is_main else 'background '}{kind} per second"
        frame = self._frame(canvas, title, self._rates[kind], 84 if is_main else 40)
        colour = self._styles[kind].colour
        for trace in rounds:
            # The seconds at either end are only partly worked, and would look like stalls.
            first, last = trace.whole_seconds
            bins = binned(trace.per_second.get(kind, []), first, last, self._size)
            edges = [
                (self._x(frame, trace, at), part) for part in bins for at in (part.start, part.end)
            ]
            if edges and self._size > 1:
                outline = [(x, frame.y(part.high)) for x, part in edges]
                outline += [(x, frame.y(part.low)) for x, part in reversed(edges)]
                canvas.fill(path_of(outline), colour, 0.35)
            if edges:
                canvas.stroke(path_of((x, frame.y(part.mean)) for x, part in edges), colour, 1.3)

    def _latencies(self, canvas: Canvas, rounds: list[Trace]) -> Frame:
        frame = self._frame(canvas, f"{self._latency_name}, ms (log)", self._latency_axis, 84)
        for trace in rounds:
            for kind, times in trace.latencies_ms.items():
                points: list[Point | None] = []
                for part in binned(times, 0, len(times), self._size):
                    for at in (part.start, part.end):
                        point = self._x(frame, trace, at), frame.y(part.high)
                        points.append(point if part.high else None)
                style = self._styles[kind]
                canvas.stroke(path_of(points), style.colour, 1.2, style.dashes)
        return frame

    def _bar(
        self, frame: Frame, label: str, colour: str, spans: list[tuple[Trace, list[Span]]]
    ) -> float:
        """Draw a bar under the frame, and return its top."""
        canvas, top = frame.canvas, frame.canvas.y + 4
        canvas.text(frame.left - 4, top + 5, label, "end", MUTED)
        canvas.box((frame.left, top), (frame.right, top + 10), GRID, 0.4)
        for trace, own in spans:
            for span in joined(own, self._size / 4):
                start, end = (self._x(frame, trace, at) for at in span)
                canvas.box((start, top), (max(end, start + 1.5), top + 10), colour)
        canvas.y += 15
        return top

    def _upkeep(self, frame: Frame, rounds: list[Trace]) -> None:
        self._bar(frame, "vacuum", _VACUUM_COLOUR, [(own, own.vacuums) for own in rounds])
        top = self._bar(frame, "checkpt", GREEN, [(own, own.checkpoints) for own in rounds])
        xs = (self._x(frame, trace, end) for trace in rounds for end in trace.checkpoint_ends)
        if ticks := "".join(f"M{x:.1f} {top + 10:.1f}v4" for x in xs):
            frame.canvas.stroke(ticks, INK, 0.8)
            frame.canvas.y += 3

    def _time_axis(self, canvas: Canvas, frame: Frame) -> None:
        count, y = len(self._numbers), canvas.y + 10
        if count == 1:
            for tick in Axis(0, self._seconds).ticks(min(5, self._seconds)):
                canvas.text(frame.x(tick / self._seconds) - 2, y, f"{tick:g}", "middle", MUTED)
        for place in range(0, count if count > 1 else 0, math.ceil(count / 10)):
            label = ("round " if count < 5 else "") + str(self._numbers[place])
            canvas.text(frame.x((place + 0.5) / count), y, label, "middle", MUTED)
        canvas.y += 22

    def _note(self, rounds: list[Trace]) -> str:
        note = f"Each round spans {self._seconds} s." if len(self._numbers) > 1 else "In seconds."
        note += " Bars mark vacuums and checkpoints."
        if any(trace.checkpoint_ends for trace in rounds):
            note += " A tick is a checkpoint's end."
        if self._size > 1:
            note += f" Rates are means of {self._size} s, shaded from the worst second to the best."
        return note

    def draw(self, title: str, subtitle: str, rounds: list[Trace]) -> Chart:
        canvas = Canvas(NARROW, title, subtitle)
        for kind in self._rates:
            self._rate(canvas, kind, rounds)
        frame = self._latencies(canvas, rounds)
        self._upkeep(frame, rounds)
        self._time_axis(canvas, frame)
        if len(self._styles) > 1:
            canvas.legend([(style, kind) for kind, style in self._styles.items()])
        canvas.paragraph(self._note(rounds))
        return Chart(title, canvas.finished())
