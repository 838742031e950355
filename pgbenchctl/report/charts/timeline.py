"""This module draws a test second by second, in a chart for each arm on the same axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pgbenchctl.model.upkeep import Span, joined
from pgbenchctl.report.charts.axes import Axis
from pgbenchctl.report.charts.bins import binned
from pgbenchctl.report.charts.canvas import (
    AMBER,
    GREEN,
    GRID,
    INK,
    MUTED,
    NARROW,
    WIDE,
    Canvas,
    Point,
    Style,
    path_of,
)
from pgbenchctl.report.charts.frame import Frame
from pgbenchctl.report.document import Chart

FEWEST_SECONDS = 2
_BINS = 140
# More rounds than this get the page's whole width.
_MOST_ROUNDS_IN_A_SMALL_CHART = 3
# These are the pixels that the label of a second needs, and that of a round.
_ROOM_FOR_A_TICK, _ROOM_FOR_A_ROUND = 30, 58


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

    def _x(self, frame: Frame, number: int, second: float) -> float:
        room = 0.96 if len(self._numbers) > 1 else 1
        share = self._numbers.index(number) + room * min(1, second / self._seconds)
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
                (self._x(frame, trace.round, at), part)
                for part in bins
                for at in (part.start, part.end)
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
                        point = self._x(frame, trace.round, at), frame.y(part.high)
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
                start, end = (self._x(frame, trace.round, at) for at in span)
                canvas.box((start, top), (max(end, start + 1.5), top + 10), colour)
        canvas.y += 15
        return top

    def _upkeep(self, frame: Frame, rounds: list[Trace]) -> None:
        self._bar(frame, "vacuum", AMBER, [(own, own.vacuums) for own in rounds])
        top = self._bar(frame, "checkpt", GREEN, [(own, own.checkpoints) for own in rounds])
        xs = (self._x(frame, trace.round, end) for trace in rounds for end in trace.checkpoint_ends)
        if ticks := "".join(f"M{x:.1f} {top + 10:.1f}v4" for x in xs):
            frame.canvas.stroke(ticks, INK, 0.8)
            frame.canvas.y += 3

    def _span(self, frame: Frame, number: int, top: float) -> None:
        """Bracket a round that is too narrow for ticks."""
        start, end = (self._x(frame, number, at) for at in (0, self._seconds))
        frame.canvas.stroke(f"M{start:.1f} {top:.1f}v4H{end:.1f}v-4", MUTED)
        x = min(start, frame.right - 40)
        frame.canvas.text(x, top + 12, f"0 to {self._seconds}", colour=MUTED)

    def _ticks(self, frame: Frame, number: int, top: float, seconds: list[float]) -> None:
        for second in seconds:
            x = self._x(frame, number, second)
            frame.canvas.line((x, top), (x, top + 4), MUTED)
            frame.canvas.text(min(x, frame.right - 4), top + 12, f"{second:g}", "middle", MUTED)

    def _time_axis(self, canvas: Canvas, frame: Frame) -> None:
        """Count the seconds under each round, or under as many rounds as have room for it."""
        count, top = len(self._numbers), canvas.y + 2
        width = (frame.right - frame.left) / count
        most = max(1, min(self._seconds, 8, int(width / _ROOM_FOR_A_TICK)))
        ticks = Axis(0, self._seconds).ticks(most)
        # A label at a round's very end would run into the next round's 0.
        room = self._seconds * (1 - 0.7 * _ROOM_FOR_A_TICK / width) if count > 1 else self._seconds
        inner = [tick for tick in ticks if tick <= room]
        for place in range(0, count, math.ceil(_ROOM_FOR_A_ROUND / width)):
            number = self._numbers[place]
            if len(inner) < 2:
                self._span(frame, number, top)
            else:
                self._ticks(frame, number, top, inner)
            if count > 1:
                x = min(self._x(frame, number, 0), frame.right - 45)
                canvas.text(x - 3, top + 27, f"round {number}", colour=MUTED)
        canvas.text(frame.left - 8, top + 12, "second", "end", MUTED)
        canvas.y += 40 if count > 1 else 25

    def _note(self, rounds: list[Trace]) -> str:
        note = "Bars mark vacuums and checkpoints."
        if any(trace.checkpoint_ends for trace in rounds):
            note += " A tick is a checkpoint's end."
        if self._size > 1:
            note += f" Rates are means of {self._size} s, shaded from the worst second to the best."
        return note

    def _drawn(self, canvas: Canvas, rounds: list[Trace], caption: str) -> str:
        for kind in self._rates:
            self._rate(canvas, kind, rounds)
        frame = self._latencies(canvas, rounds)
        self._upkeep(frame, rounds)
        self._time_axis(canvas, frame)
        if len(self._styles) > 1:
            canvas.legend([(style, kind) for kind, style in self._styles.items()])
        canvas.paragraph(f"{self._note(rounds)} {caption}")
        return canvas.finished()

    def draw(self, title: str, subtitle: str, rounds: list[Trace], caption: str) -> Chart:
        is_small = len(self._numbers) <= _MOST_ROUNDS_IN_A_SMALL_CHART
        canvases = (
            Canvas(own, title, subtitle) for own in ([NARROW] if is_small else [WIDE, NARROW])
        )
        return Chart(title, *(self._drawn(canvas, rounds, caption) for canvas in canvases))
