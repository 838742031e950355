"""A frame is a plot area with a vertical axis."""

from pgbenchctl.report.charts.axes import Axis, with_ticks_around_one
from pgbenchctl.report.charts.canvas import EDGE, INK, MUTED, Canvas

_LABEL_WIDTH = 50


def tick_text(value: float) -> str:
    for least, unit, letter in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if value >= least:
            return f"{value / unit:g}{letter}"
    return f"{value:g}"


class Frame:
    def __init__(
        self, canvas: Canvas, axis: Axis, height: int, ticks: int = 5, of_ratios: bool = False
    ) -> None:
        if of_ratios:
            axis = with_ticks_around_one(axis, ticks)
        self.canvas, self.axis = canvas, axis
        self.left, self.right = EDGE + _LABEL_WIDTH, canvas.width - EDGE
        self.top = canvas.y + 6
        self.bottom = canvas.y = self.top + height
        for tick in axis.ticks(ticks):
            canvas.line((self.left, self.y(tick)), (self.right, self.y(tick)))
            canvas.text(self.left - 5, self.y(tick), tick_text(tick), "end", MUTED)
        canvas.line((self.left, self.top), (self.left, self.bottom), MUTED)

    def x(self, share: float) -> float:
        return self.left + share * (self.right - self.left)

    def y(self, value: float) -> float:
        return self.bottom - self.axis.share(value) * (self.bottom - self.top)

    def mark_base(self) -> None:
        self.canvas.line((self.left, self.y(1)), (self.right, self.y(1)), INK, 1.5)
