"""This module measures how steady a step's rate was from second to second."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import StatisticsError, correlation, fmean, median, pstdev

from pgbenchctl.analysis.metrics import MetricValues
from pgbenchctl.engines.insert.steps.figures import headline_role, mean, slowest
from pgbenchctl.engines.insert.steps.model import FadeAndJump
from pgbenchctl.model.sample import Debt, Sample

FEWEST_SECONDS = 5
_SLOW_SHARE = 0.05
# A fade loses a quarter or more, steadily. A jump wins back a third or more, within seconds.
_FADE, _TREND, _JUMP = 0.75, -0.7, 4 / 3
# A fade's slope must have at least this t statistic.
_LEAST_T = 5
_SHORTEST_FADE, _AROUND_A_JUMP = 6, 3
# Rates are averaged over so many seconds, because a slow fade shows through noise only in means.
_SCALES = (1, 10, 60)
# A jump this close to a sign of vacuum is near it. Those signs are sampled up to 5 s apart.
_NEAR_SECONDS = 6


@dataclass(frozen=True)
class Cycle:
    fade_from: int
    jump_at: int
    # This is the rate just before the jump, over that at the start of the fade.
    depth: float
    # The two times are right to within so many seconds.
    scale: int


def _jumps(rates: list[float]) -> list[int]:
    size = _AROUND_A_JUMP
    found: dict[int, float] = {}
    for at in range(size, len(rates) - size + 1):
        before, after = rates[at - size : at], rates[at : at + size]
        if median(after) >= _JUMP * median(before) and median(after) > 0:
            found[at] = fmean(after) - fmean(before)
    # One jump shows in several neighbouring seconds.
    return [
        at
        for at, rise in found.items()
        if all((found.get(n, 0), -n) <= (rise, -at) for n in range(at - size, at + size + 1))
    ]


def _fade_depth(rates: list[float]) -> float | None:
    """Return how far the rates fade, or None if they do not, or only stall at the end."""
    if len(rates) < _SHORTEST_FADE:
        return None
    third = len(rates) // 3
    first, last = median(rates[:third]), median(rates[-third:])
    try:
        trend = correlation(range(len(rates)), rates)
    except StatisticsError:
        return None
    # A few seconds of noise often slope, so a short fade must be all the steadier.
    certain = trend**2 * (len(rates) - 2) >= _LEAST_T**2 * (1 - trend**2)
    return last / first if trend <= _TREND and certain and last <= _FADE * first else None


def _binned(rates: list[float], seconds: int) -> list[float]:
    return [fmean(rates[at : at + seconds]) for at in range(0, len(rates) - seconds + 1, seconds)]


def _cycles_at(scale: int, by_second: list[float]) -> list[Cycle]:
    rates, found, start = _binned(by_second, scale), [], 0
    for at in _jumps(rates):
        after = median(rates[at : at + _AROUND_A_JUMP])
        if (depth := _fade_depth(rates[start:at])) is None:
            # Noise has small jumps of its own. Only one that regains the level starts a new fade.
            if after >= median(rates[start : start + _AROUND_A_JUMP]):
                start = at
        elif after >= _JUMP * median(rates[start:at][-10:]):
            found.append(Cycle(start * scale, at * scale, depth, scale))
            start = at
    return found


def cycles(rates: list[float]) -> list[Cycle]:
    """Return each time that the rate decays and springs back, at the scale that shows most."""
    return max((_cycles_at(scale, rates) for scale in _SCALES), key=len)


def _fades_to(rates: list[float]) -> float:
    """Return the share of its rate that a step ended with, which is 1 if it did not fade."""
    depths = (_fade_depth(_binned(rates, size)) for size in _SCALES)
    return next((depth for depth in depths if depth is not None), 1)


def _steady_rates(sample: Sample) -> list[float]:
    """Return the rates of the seconds in which every client was at work."""
    if not sample.timeline:
        return []
    first, last = sample.timeline.steady
    return list(sample.timeline.per_second[headline_role(sample)][first:last])


def _vacuum_seconds(debt: Debt) -> list[float]:
    """Return the seconds at which a vacuum was running, or had just ended."""
    ended = [False, *(after > before for before, after in pairwise(debt.autovacuums))]
    readings = zip(debt.second, debt.vacuuming, ended, strict=True)
    return [second for second, running, done in readings if running or done]


def fades_and_jumps(sample: Sample) -> Iterator[FadeAndJump]:
    if not sample.timeline:
        return
    first, vacuums = sample.timeline.steady[0], _vacuum_seconds(sample.timeline.debt)
    for cycle in cycles(_steady_rates(sample)):
        jump_at = first + cycle.jump_at
        near = any(abs(jump_at - second) < _NEAR_SECONDS + cycle.scale for second in vacuums)
        yield FadeAndJump(sample.round, first + cycle.fade_from, jump_at, cycle.depth, near)


def figures(samples: list[Sample], indexing: bool) -> MetricValues:
    # A step that builds indexes has no rate by the second.
    rounds = [] if indexing else [_steady_rates(sample) for sample in samples]
    rounds = [rates for rates in rounds if len(rates) >= FEWEST_SECONDS and any(rates)]
    tails = ((sorted(rates)[int(_SLOW_SHARE * len(rates))], median(rates)) for rates in rounds)
    roles = samples[0].details.histograms
    return {
        "rate_spread": mean(pstdev(rates) / fmean(rates) for rates in rounds),
        "slow_tail": mean(tail and tail / middle for tail, middle in tails),
        "fade": mean(_fades_to(rates) for rates in rounds if len(rates) >= _SHORTEST_FADE),
        "longest_stall_seconds": max(slowest(samples, role) for role in roles),
    }
