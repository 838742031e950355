"""This module draws a differential flame graph, as an SVG file with no script."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from pgbenchctl.analysis.diagnostics.explain.model import ProfileChange, Stacks
from pgbenchctl.analysis.diagnostics.explain.profiles import is_in_server
from pgbenchctl.wording import figure, printable

# These sizes are in pixels.
_WIDTH, _MARGIN, _ROW, _LETTER = 1200, 10, 18, 7.3
_NARROWEST = 1.0
_SAME, _MORE, _LESS = (232, 232, 232), (240, 130, 40), (80, 155, 230)
# A change gets a mark if it is this share of the largest. Smaller ones get only a tint.
_MARKED = 0.25


@dataclass
class _Frame:
    """A _Frame is one box. Its lists hold the base's and the arm's microseconds per operation."""

    name: str
    width: float = 0
    total: list[float] = field(default_factory=lambda: [0.0, 0.0])
    # This includes the frames outside the server that it called, as the table of functions does.
    own: list[float] = field(default_factory=lambda: [0.0, 0.0])
    callees: dict[str, "_Frame"] = field(default_factory=dict)

    @property
    def moved(self) -> float:
        return self.own[1] - self.own[0]


def _tree(stacks: tuple[Stacks, Stacks]) -> _Frame:
    """Return the root. A stack gets the larger of its two times, so one that went away shows."""
    root = _Frame("all")
    for stack in sorted(stacks[0].keys() | stacks[1].keys()):
        times, path = [side.get(stack, 0.0) for side in stacks], [root]
        for name in stack.split(";"):
            path.append(path[-1].callees.setdefault(name, _Frame(name)))
        innermost = max(depth for depth, frame in enumerate(path) if is_in_server(frame.name))
        for depth, frame in enumerate(path):
            frame.width += max(times)
            for side, time in enumerate(times):
                frame.total[side] += time
                if depth >= max(1, innermost):
                    frame.own[side] += time
    return root


def _placed(
    frame: _Frame, left: float, depth: int, scale: float
) -> Iterator[tuple[_Frame, float, int]]:
    """Yield each frame that is wide enough to see, with its left edge and its depth."""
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
    colour = ",".join(
        f"{grey + (full - grey) * tint:.0f}" for grey, full in zip(_SAME, target, strict=True)
    )
    label = mark + frame.name if strength >= _MARKED else frame.name
    room = int((width - 4) / _LETTER)
    if len(label) > room:
        label = label[: room - 1] + "…" if room >= 3 else ""
    own, total = (" -> ".join(map(figure, times)) for times in (frame.own, frame.total))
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
    legend = (
        f"{test}: {change.arm} against {change.base}. CPU for each operation: "
        f"{' -> '.join(map(figure, change.cpu_us))} us.",
        "▲ orange: a function's own time grew. ▼ blue: it shrank. Width is the larger of the two "
        "servers' times. Callers are below. Point at a box for its figures.",
    )
    heading = [part for line in legend for part in textwrap.wrap(line, int(_WIDTH / _LETTER) - 3)]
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


def render_folded(change: ProfileChange) -> str:
    """Return the stacks in the form that other flame graph tools read.

    Each has the base's and the arm's nanoseconds for a thousand operations.
    """
    old, new = change.stacks
    return "".join(
        f"{stack} {old.get(stack, 0) * 1e6:.0f} {new.get(stack, 0) * 1e6:.0f}\n"
        for stack in sorted(old.keys() | new.keys())
    )
