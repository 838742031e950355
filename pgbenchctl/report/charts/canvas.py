"""A canvas draws SVG. All styling is in attributes, so a chart looks the same off the page."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import escape

INK, MUTED, GRID, BAND = "#1b2430", "#566170", "#dde2e8", "#e9f1e9"
BLUE, RED, GREEN, GREY = "#0065a3", "#c24a00", "#00795a", "#6b7480"
WIDE, NARROW, EDGE = 860, 336, 10
# This is the width of a character of 12-pixel text, in the widest of the usual fonts.
CHARACTER = 6.9
_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
# Each path starts from the mark's centre.
SHAPES = {
    "circle": "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "square": "m-3.5-3.5h7v7h-7z",
    "up": "m0-5l5 9h-10z",
    "diamond": "m0-5l5 5l-5 5l-5-5z",
    "down": "m0 5l5-9h-10z",
    "plus": "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "hourglass": "m-4-4h8l-8 8h8z",
    "star": "m0-6l1.6 4.4l4.4 1.6l-4.4 1.6l-1.6 4.4l-1.6-4.4l-4.4-1.6l4.4-1.6z",
}
# These point at values beyond the axis.
_ARROWS = {
    "right": "m0 0l-9-6v3.5h-11v5h11v3.5z",
    "left": "m0 0l9-6v3.5h11v5h-11v3.5z",
    "top": "m0 0l-6 8h3.5v8h5v-8h3.5z",
    "bottom": "m0 0l-6-8h3.5v-8h5v8h3.5z",
}
# These are Okabe and Ito's colours, darkened for a white background. There is one fewer than there
# are shapes, so that the same colour and shape do not soon come together again.
_COLOURS = ("#333b45", BLUE, RED, GREEN, "#b05a8c", "#b07c00", "#3b9bd1")
AMBER = _COLOURS[5]
# On a dark page, a chart has these colours in place of its own. A saved chart stays on white.
IN_THE_DARK = {
    "#fff": "#14181d",
    INK: "#e4e8ed",
    MUTED: "#a3adba",
    GRID: "#333b45",
    BAND: "#1f3027",
    BLUE: "#62b5ee",
    RED: "#ff9559",
    GREEN: "#3fc79f",
    GREY: "#98a2ae",
    _COLOURS[0]: "#cdd3db",
    _COLOURS[4]: "#e39bc4",
    AMBER: "#e6b33d",
    _COLOURS[6]: "#b0e2ff",
}
Point = tuple[float, float]


@dataclass(frozen=True)
class Style:
    colour: str
    # A style without a shape is that of a line, which has these dashes.
    shape: str | None = None
    hollow: bool = False
    dashes: str = "none"


def style_of(number: int) -> Style:
    return Style(_COLOURS[number % len(_COLOURS)], list(SHAPES)[number % len(SHAPES)])


def shortened(text: str, most: int) -> str:
    """Cut out the middle of a long name, because names often differ only at their ends."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def wrapped(text: str, room: float, size: float = 12, most_lines: int | None = None) -> list[str]:
    """Wrap the text into lines of `room` pixels. Capitals, as in SQL, count as wider."""

    def width(line: str) -> float:
        return size * sum(0.7 if char.isupper() or char in "#=+%mw" else 0.53 for char in line)

    for characters in range(max(int(room / size / 0.53), 8), 4, -2):
        lines = textwrap.wrap(
            text, characters, max_lines=most_lines, placeholder="…", break_on_hyphens=False
        )
        if all(width(line) <= room for line in lines):
            break
    return lines


def path_of(points: Iterable[Point | None]) -> str:
    """Return a line through the points, with a gap wherever one is None."""
    return "".join(
        f"{'L' if previous else 'M'}{point[0]:.1f} {point[1]:.1f}"
        for previous, point in pairwise([None, *points])
        if point
    )


class Canvas:
    """A Canvas is filled from the top. `y` is where the next thing goes."""

    def __init__(self, width: int, title: str, subtitle: str = "") -> None:
        self.width = width
        self.y: float = EDGE
        self._title = title
        self._parts: list[str] = []
        self.paragraph(title, 16 if width > NARROW else 14, INK, bold=True)
        self.paragraph(subtitle)
        self.y += 4

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "start",
        colour: str = INK,
        bold: bool = False,
        size: int = 12,
    ) -> None:
        """Draw one line of text, with its middle at the height `y`."""
        extra = "" if anchor == "start" else f' text-anchor="{anchor}"'
        if bold:
            extra += ' font-weight="700"'
        if size != 12:
            extra += f' font-size="{size}"'
        self._parts.append(
            f'<text x="{x:.1f}" y="{y + size * 0.35:.1f}" fill="{colour}"{extra}>'
            f"{escape(text)}</text>"
        )

    def paragraph(self, text: str, size: int = 12, colour: str = MUTED, bold: bool = False) -> None:
        for line in wrapped(text, self.width - 2 * EDGE, size * (1.14 if bold else 1)):
            self.text(EDGE, self.y + size * 0.65, line, colour=colour, bold=bold, size=size)
            self.y += size * 1.35

    def stroke(self, path: str, colour: str, width: float = 1, dashes: str = "none") -> None:
        dashed = "" if dashes == "none" else f' stroke-dasharray="{dashes}"'
        self._parts.append(
            f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{dashed}/>'
        )

    def line(self, start: Point, end: Point, colour: str = GRID, width: float = 1) -> None:
        self.stroke(path_of([start, end]), colour, width)

    def fill(self, path: str, colour: str, opacity: float = 1) -> None:
        self._parts.append(f'<path d="{path}z" fill="{colour}" fill-opacity="{opacity}"/>')

    def box(self, start: Point, end: Point, colour: str, opacity: float = 1) -> None:
        self.fill(path_of([start, (end[0], start[1]), end, (start[0], end[1])]), colour, opacity)

    def marks(self, points: Iterable[Point], style: Style) -> None:
        shape = (SHAPES | _ARROWS)[style.shape or "circle"]
        if path := "".join(f"M{x:.1f} {y:.1f}{shape}" for x, y in points):
            paint = f'"#fff" stroke="{style.colour}" stroke-width="1.5"'
            paint = paint if style.hollow else f'"{style.colour}"'
            self._parts.append(f'<path d="{path}" fill={paint}/>')

    @contextmanager
    def linked(self, anchor: str) -> Iterator[None]:
        """Make all that is drawn within the block, and the room beside it, a link on the page."""
        top = self.y
        self._parts.append(f'<a href="#{escape(anchor)}">')
        yield
        self.box((0, top), (self.width, self.y), GREY, 0)
        self._parts.append("</a>")

    def legend(self, entries: Sequence[tuple[Style, str]]) -> None:
        """Draw a key. A long name is wrapped, since two may differ in any one letter."""
        x: float = EDGE
        for style, name in entries:
            indent = 15 if style.shape in SHAPES else 24
            lines = wrapped(name, self.width - 2 * EDGE - indent)
            width = indent + len(name) * CHARACTER
            if x > EDGE and x + width > self.width - EDGE:
                x, self.y = EDGE, self.y + 17
            middle = self.y + 8
            if style.shape:
                # An arrow is placed by its tip, and any other mark by its centre.
                offset = 20 if style.shape == "right" else indent / 2 - 2
                self.marks([(x + offset, middle)], style)
            else:
                self.stroke(path_of([(x, middle), (x + 20, middle)]), style.colour, 2, style.dashes)
            for number, line in enumerate(lines):
                self.text(x + indent, middle + 14 * number, line)
            self.y += 14 * max(0, len(lines) - 1)
            x += width + 8
        if entries:
            self.y += 20

    def finished(self) -> str:
        size = f'width="{self.width}" height="{self.y + EDGE:.0f}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            f'viewBox="0 0 {self.width} {self.y + EDGE:.0f}" font-family="{_FONT}" font-size="12" '
            f'role="group" aria-label="{escape(self._title)}"><rect {size} fill="#fff"/>'
            f"{''.join(self._parts)}</svg>"
        )
