"""This module reduces a series of seconds to what a chart has room for."""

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
