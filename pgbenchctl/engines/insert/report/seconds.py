"""This module reduces the seconds of a step to what a chart has room for."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bin:
    start: int
    end: int
    low: float
    mean: float
    high: float


def binned(values: Sequence[float], first: int, last: int, size: int) -> list[Bin]:
    """Return bins that keep their extremes, so that a stall of one second survives."""
    last = min(last, len(values))
    bins = []
    for start in range(max(first, 0), last, size):
        part = values[start : min(start + size, last)]
        bins.append(Bin(start, start + len(part), min(part), sum(part) / len(part), max(part)))
    return bins


def spans(
    times: list[float], running: list[int], counts: list[int], gap: float
) -> list[list[float]]:
    """Return when a vacuum or checkpoint was seen at work, or came and went between two looks.

    Spans that are no more than `gap` apart are joined.
    """
    found: list[list[float]] = []
    for look in range(1, len(times)):
        if running[look] or counts[look] > counts[look - 1]:
            if found and times[look - 1] - found[-1][1] <= gap:
                found[-1][1] = times[look]
            else:
                found.append([times[look - 1], times[look]])
    return found
