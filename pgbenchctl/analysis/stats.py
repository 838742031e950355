"""From one log ratio per round to an interval and a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

ALPHA = 0.05
FEWEST_ROUNDS = 3
# Below this, a real and repeatable difference is still not worth a verdict.
SMALLEST_CHANGE = 0.005


@dataclass(frozen=True)
class Estimate:
    ratio: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None


def estimate(log_ratios: Sequence[float], rounding: float = 0.0) -> Estimate | None:
    """A paired t interval. Nothing is trimmed: a slow round may be the finding.

    `rounding` is the most that rounded readings can have moved the mean. More rounds do not
    reduce that, so the interval and the test both allow for all of it.
    """
    count = len(log_ratios)
    if not count:
        return None
    mean = math.fsum(log_ratios) / count
    if count < FEWEST_ROUNDS:
        return Estimate(math.exp(mean))
    error = math.sqrt(math.fsum((each - mean) ** 2 for each in log_ratios) / (count - 1) / count)
    half = float(stdtrit(count - 1, 1 - ALPHA / 2)) * error + rounding
    certain = max(0.0, abs(mean) - rounding)
    p_value = 2 * float(stdtr(count - 1, -certain / error)) if error else float(certain == 0)
    return Estimate(math.exp(mean), (math.exp(mean - half), math.exp(mean + half)), p_value)


def holm(p_values: Sequence[float | None]) -> list[bool]:
    """Which are significant, with at most an ALPHA chance of any false one among them all."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    significant = [False] * len(p_values)
    for rank, (p_value, index) in enumerate(ranked):
        if p_value > ALPHA / (len(ranked) - rank):
            break
        significant[index] = True
    return significant


def verdict(
    ratio: float | None, interval: tuple[float, float] | None, significant: bool, margin: float
) -> str:
    if not ratio or not interval:
        return "inconclusive"
    if significant and abs(ratio - 1) >= SMALLEST_CHANGE:
        return "slower" if ratio < 1 else "faster"
    low, high = interval
    return "equivalent" if low >= 1 - margin and high <= 1 + margin else "inconclusive"
