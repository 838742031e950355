"""This module turns looks at a server into the spans in which a vacuum or checkpoint ran."""

from collections.abc import Sequence

# A Span is a list of its first and last second.
Span = list[float]


def spans(times: Sequence[float], running: Sequence[int], counts: Sequence[int]) -> list[Span]:
    """Return when a vacuum or checkpoint was seen at work, or came and went between two looks."""
    found = [
        [times[look - 1], times[look]]
        for look in range(1, len(times))
        if running[look] or counts[look] > counts[look - 1]
    ]
    return joined(found, gap=0)


def joined(in_order: Sequence[Span], gap: float) -> list[Span]:
    """Join the spans that are no more than `gap` apart."""
    found: list[Span] = []
    for start, end in in_order:
        if found and start - found[-1][1] <= gap:
            found[-1][1] = end
        else:
            found.append([start, end])
    return found
