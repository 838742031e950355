"""A differential flame graph, as an SVG file with no script."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from pgbenchctl.analysis.diagnostics.explain.model import ProfileChange
from pgbenchctl.wording import figure, printable

_WIDTH, _MARGIN, _ROW, _LETTER = 1200, 10, 18, 7.3
_NARROWEST = 1.0
_SAME, _MORE, _LESS = (232, 232, 232), (240, 130, 40), (80, 155, 230)
# Of the largest change. Smaller ones get a tint, but no mark.
_MARKED = 0.25


@dataclass
class _Frame:
    """Its figures are microseconds for each operation, of the base and of the arm."""

    name: str
    width: float = 0
    total: list[float] = field(default_factory=lambda: [0.0, 0.0])
    # With the frames outside the server that it called, as in the table of functions.
    own: list[float] = field(default_factory=lambda: [0.0, 0.0])
    callees: dict[str, "_Frame"] = field(default_factory=dict)

    @property
    def moved(self) -> float:
        return self.own[1] - self.own[0]


def _tree(stacks: tuple[dict[str, float], dict[str, float]]) -> _Frame:
    """A stack is as wide as on the arm where it is wider, so one that went away still shows."""
    root = _Frame("all")
    for stack in sorted(stacks[0].keys() | stacks[1].keys()):
        times, path = [each.get(stack, 0.0) for each in stacks], [root]
        for name in stack.split(";"):
            path.append(path[-1].callees.setdefault(name, _Frame(name)))
        innermost = max(n for n, frame in enumerate(path) if not frame.name.endswith("]"))
        for depth, frame in enumerate(path):
            frame.width += max(times)
            for side, time in enumerate(times):
                frame.total[side] += time
                frame.own[side] += time * (depth >= max(1, innermost))
    return root


def _placed(
    frame: _Frame, left: float, depth: int, scale: float
) -> Iterator[tuple[_Frame, float, int]]:
    if frame.width * scale >= _NARROWEST:
        yield frame, left, depth
        for callee in frame.callees.values():
            yield from _placed(callee, left, depth + 1, scale)
            left += callee.width * scale


def _text(raw: str) -> str:
    return escape(printable(raw))


def _box(frame: _Frame, left: float, top: float, width: float, strength: float) -> str:
    target, mark = (_MORE, "▲ ") if frame.moved > 0 else (_LESS, "▼ ")
    tint = strength**0.6
    colour = ",".join(f"{a + (b - a) * tint:.0f}" for a, b in zip(_SAME, target, strict=True))
    label, room = mark * (strength >= _MARKED) + frame.name, int((width - 4) / _LETTER)
    label = label if len(label) <= room else label[: room - 1] + "…" if room >= 3 else ""
    own, total = (" -> ".join(map(figure, each)) for each in (frame.own, frame.total))
    return (
        f"<g><title>{_text(frame.name)}: {own} us, and {total} us with all that it calls</title>"
        f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{_ROW - 1}" '
        f'fill="rgb({colour})" stroke="#fff" stroke-width="0.5"/>'
        f'<text x="{left + 2:.1f}" y="{top + _ROW - 5}">{_text(label)}</text></g>'
    )


def render(change: ProfileChange, test: str) -> str:
    root = _tree(change.stacks)
    scale = (_WIDTH - 2 * _MARGIN) / root.width
    placed = list(_placed(root, _MARGIN, 0, scale))
    # Sampling alone should not reach the full colour.
    largest = max(root.width / 20, *(abs(frame.moved) for frame, _, _ in placed))
    told = (
        f"{test}: {change.arm} against {change.base}. CPU for each operation: "
        f"{' -> '.join(map(figure, change.cpu_us))} us.",
        "▲ orange: a function's own time grew. ▼ blue: it shrank. Width is the larger of the two "
        "arms' times. Callers are below. Point at a box for its figures.",
    )
    heading = [part for line in told for part in textwrap.wrap(line, int(_WIDTH / _LETTER) - 3)]
    height = (len(heading) + 3 + max(depth for _, _, depth in placed)) * _ROW
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'width="{_WIDTH}" height="{height}" font-family="monospace" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for number, line in enumerate(heading, start=1):
        parts.append(f'<text x="{_MARGIN}" y="{number * _ROW}">{_text(line)}</text>')
    for frame, left, depth in placed:
        top = height - _MARGIN - (depth + 1) * _ROW
        parts.append(_box(frame, left, top, frame.width * scale, abs(frame.moved) / largest))
    return "\n".join([*parts, "</svg>", ""])
