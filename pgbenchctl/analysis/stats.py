"""This module estimates ratios, with their intervals and significance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance

from scipy.special import stdtr, stdtrit

ALPHA = 0.05
FEWEST_ROUNDS = 3
# Below this, a real and repeatable difference is still not worth a verdict.
SMALLEST_CHANGE = 0.005
_MOST_ADVISED_ROUNDS = 2000


@dataclass(frozen=True)
class Estimate:
    ratio: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None


def estimate(log_ratios: Sequence[float], rounding: float = 0.0) -> Estimate | None:
    """Return a paired t interval. Nothing is trimmed, because a slow round may be the finding.

    `rounding` is the most that rounded readings can have moved the mean. More rounds do not
    reduce that, so the interval and the test both allow for all of it.
    """
    count = len(log_ratios)
    if not count:
        return None
    mean = math.fsum(log_ratios) / count
    if count < FEWEST_ROUNDS:
        return Estimate(math.exp(mean))
    error = math.sqrt(math.fsum((log - mean) ** 2 for log in log_ratios) / (count - 1) / count)
    return _by_t(mean, error, count - 1, rounding)


def unpaired_estimate(
    ours: Sequence[float], theirs: Sequence[float], rounding: float = 0.0
) -> Estimate | None:
    """Return Welch's interval, from the logs of two arms' repeats."""
    if not ours or not theirs:
        return None
    mean = fmean(ours) - fmean(theirs)
    if min(len(ours), len(theirs)) < FEWEST_ROUNDS:
        return Estimate(math.exp(mean))
    parts = [(variance(logs) / len(logs), len(logs) - 1) for logs in (ours, theirs)]
    total = sum(part for part, _ in parts)
    freedom = 1 / sum((part / total) ** 2 / own for part, own in parts) if total else 1
    return _by_t(mean, math.sqrt(total), freedom, rounding)


def growth(ours: dict[int, float], theirs: dict[int, float], paired: bool) -> Estimate | None:
    """Return the ratio of our figures to theirs, or None if one is 0. Both are by round."""
    if 0 in ours.values() or 0 in theirs.values():
        return None
    if paired:
        return estimate([math.log(ours[turn] / theirs[turn]) for turn in ours if turn in theirs])
    logs, base_logs = ([math.log(value) for value in side.values()] for side in (ours, theirs))
    return unpaired_estimate(logs, base_logs)


def _by_t(mean: float, error: float, freedom: float, rounding: float) -> Estimate:
    half = float(stdtrit(freedom, 1 - ALPHA / 2)) * error + rounding
    certain = max(0.0, abs(mean) - rounding)
    p_value = 2 * float(stdtr(freedom, -certain / error)) if error else float(certain == 0)
    return Estimate(math.exp(mean), (math.exp(mean - half), math.exp(mean + half)), p_value)


def moments(interval: tuple[float, float], count: int) -> tuple[float, float]:
    """Return the mean log ratio behind an interval, and that mean's variance."""
    low, high = interval
    error = math.log(high / low) / 2 / float(stdtrit(count - 1, 1 - ALPHA / 2))
    return math.log(high * low) / 2, error**2


def p_of_means(*sides: tuple[float, float, int]) -> float:
    """Return Welch's p for two means, each given with its variance and its degrees of freedom."""
    (ours, *_), (theirs, *_) = sides
    if not (total := sum(variance for _, variance, _ in sides)):
        return float(ours == theirs)
    freedom = 1 / sum((variance / total) ** 2 / own for _, variance, own in sides)
    return 2 * float(stdtr(freedom, -abs(ours - theirs) / math.sqrt(total)))


def p_of_difference(*estimates: tuple[tuple[float, float], int]) -> float:
    """Return Welch's p for two ratios, each given as its interval and its count of rounds."""
    return p_of_means(*((*moments(interval, count), count - 1) for interval, count in estimates))


def borrowed_intervals(
    pooled: tuple[float, float], parts: Sequence[tuple[float, int]]
) -> list[tuple[tuple[float, float], int]]:
    """Return intervals for parts too small to have their own, from the spread within all parts.

    Each part is its ratio and its count of rounds. Each interval comes with the count of rounds
    that has as many degrees of freedom.
    """
    total = sum(count for _, count in parts)
    if (freedom := total - len(parts)) < FEWEST_ROUNDS - 1:
        return []
    mean, variance = moments(pooled, total)
    between = sum(count * (math.log(ratio) - mean) ** 2 for ratio, count in parts)
    within = max(0.0, variance * total * (total - 1) - between) / freedom
    spread = float(stdtrit(freedom, 1 - ALPHA / 2)) * math.sqrt(within)
    factors = ((ratio, math.exp(spread / math.sqrt(count))) for ratio, count in parts)
    return [((ratio / factor, ratio * factor), freedom + 1) for ratio, factor in factors]


def holm(p_values: Sequence[float | None]) -> list[bool]:
    """Tell which are significant, with at most an ALPHA chance of any false one among them."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    significant = [False] * len(p_values)
    for rank, (p_value, index) in enumerate(ranked):
        if p_value > ALPHA / (len(ranked) - rank):
            break
        significant[index] = True
    return significant


def half_width(interval: tuple[float, float]) -> float:
    """Return half the width of a ratio's interval, on the scale of logs."""
    return math.log(interval[1] / interval[0]) / 2


def rounds_to_decide(interval: tuple[float, float], count: int, margin: float, tests: int) -> int:
    """Return how many fresh rounds give a verdict four times in five, if the estimate is true.

    The interval is from `count` rounds, and the new verdict is corrected for so many tests.
    """
    mean, variance = moments(interval, count)
    deviation = math.sqrt(variance * count)
    for rounds in range(FEWEST_ROUNDS, _MOST_ADVISED_ROUNDS):
        error = deviation / math.sqrt(rounds)
        power, usual, corrected = stdtrit(rounds - 1, [0.8, 1 - ALPHA / 2, 1 - ALPHA / 2 / tests])
        is_change = abs(mean) >= max(SMALLEST_CHANGE, (corrected + power) * error)
        if is_change or abs(mean) + (usual + power) * error <= margin:
            return rounds
    return _MOST_ADVISED_ROUNDS
