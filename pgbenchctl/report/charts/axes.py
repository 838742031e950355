"""This module chooses the ranges and ticks of charts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.verdict import Verdict

# An outlier is this many times further from 1 than all the rest, and at least 25% from it.
_APART = 3
_NEAREST_OUTLIER = math.log(1.25)
_PADDING = 0.06
_MOST_WIDENINGS = 100


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    logarithmic: bool = False

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def share(self, value: float) -> float:
        """Return how far along the axis a value is. One beyond an end counts as that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[float]:
        if self.logarithmic and self.high / self.low > 3:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
                candidates = (step * 10.0**power for power in powers for step in steps)
                found = list(filter(self.holds, candidates))
                if len(found) <= most:
                    return found
            every = math.ceil(len(found) / most)
            return [tick for tick in found if round(math.log10(tick)) % every == 0]
        step = round_step((self.high - self.low) / most)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [float(f"{number * step:.12g}") for number in range(first, last + 1)]


def with_ticks_around_one(axis: Axis, most: int) -> Axis:
    """Widen an axis of ratios until it has a tick on either side of 1, to give both a scale."""
    for _ in range(_MOST_WIDENINGS):
        ticks, step = axis.ticks(most), (axis.high / axis.low) ** 0.02
        lacks_low, lacks_high = min(ticks, default=1) >= 1, max(ticks, default=1) <= 1
        if not (lacks_low or lacks_high):
            break
        low = axis.low / step if lacks_low else axis.low
        axis = Axis(low, axis.high * step if lacks_high else axis.high, axis.logarithmic)
    return axis


def round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)


def around(values: Sequence[float], least_share: float = 0.04) -> Axis:
    """Return an axis for positive values, wide enough that a tiny difference does not fill it."""
    low, high = min(values), max(values)
    spare = max((high - low) * 0.08, (high * least_share - (high - low)) / 2)
    return Axis(max(low - spare, low / 2), high + spare)


def _reach(ratios: Iterable[float]) -> float:
    """Return the distance from 1, as a logarithm, beyond which a ratio is an outlier."""
    distances = sorted(abs(math.log(ratio)) for ratio in ratios)
    for kept in range(max(1, len(distances) - max(1, len(distances) // 3)), len(distances)):
        limit = max(_APART * distances[kept - 1], _NEAREST_OUTLIER)
        if distances[kept] > limit:
            return limit
    return math.inf


def drawn_ratio(result: Result) -> float | None:
    """Return the ratio, unless a failure makes it meaningless."""
    return None if result.verdict == Verdict.FAILED else result.ratio


def is_drawn(result: Result) -> bool:
    return bool(drawn_ratio(result))


def for_ratios(tests: Iterable[Result], margin: float, means: Iterable[Result] = ()) -> Axis:
    """Return an axis that holds 1, the margin, and all results but the outliers.

    An outlier pulls its group's mean along, so the means do not help to decide what is one.
    """
    drawn = list(filter(is_drawn, tests))
    reach = _reach(result.ratio or 1 for result in drawn)
    drawn += filter(is_drawn, means)
    kept = [result for result in drawn if abs(math.log(result.ratio or 1)) <= reach]
    values = [1 - 1.5 * margin, 1 + 1.5 * margin, *(result.ratio or 1 for result in kept)]
    intervals = [result.interval for result in kept if result.interval and result.interval[0] > 0]
    reach = _reach(max(high, 1 / low) for low, high in intervals)
    values += [end for ends in intervals for end in ends if abs(math.log(end)) <= reach]
    spare = (max(values) / min(values)) ** _PADDING
    return Axis(min(values) / spare, max(values) * spare, logarithmic=True)
