"""How steady a step's rate was from second to second."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import StatisticsError, correlation, fmean, median, pstdev
from typing import Any

from pgbenchctl.engines.insert.steps.figures import (
    Figures,
    headline_role,
    mean,
    series_of,
    slowest,
)
from pgbenchctl.model.sample import Sample

FEWEST_SECONDS = 5
_SLOW_SHARE = 0.05
# A fade loses a quarter or more, steadily. A jump wins back a third or more, within seconds.
_FADE, _TREND, _JUMP = 0.75, -0.7, 4 / 3
_LEAST_T = 5
_SHORTEST_FADE, _AROUND_A_JUMP = 6, 3
# In seconds. A slow fade shows through the noise only in means.
_SCALES = (1, 10, 60)
# The most that a jump can be from a sign of vacuum, which is sampled up to 5 s apart.
_NEAR_SECONDS = 6


@dataclass(frozen=True)
class Cycle:
    fade_from: int
    jump_at: int
    # The rate just before the jump, over that at the fade's start.
    depth: float
    # To within so many seconds.
    scale: int = 1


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


def _fade(rates: list[float]) -> float | None:
    """Its depth, if these rates are one. A mere stall at their end is none."""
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


def _cycles(rates: list[float]) -> list[Cycle]:
    found, start = [], 0
    jumps = _jumps(rates)
    for at in jumps:
        if (depth := _fade(rates[start:at])) is None:
            # Noise has small jumps of its own, which end no fade. One that regains the level does.
            level = median(rates[start : start + _AROUND_A_JUMP])
            start = at if median(rates[at : at + _AROUND_A_JUMP]) >= level else start
        elif median(rates[at : at + _AROUND_A_JUMP]) >= _JUMP * median(rates[start:at][-10:]):
            found.append(Cycle(start, at, depth))
            start = at
    return found


def _binned(rates: list[float], seconds: int) -> list[float]:
    return [fmean(rates[at : at + seconds]) for at in range(0, len(rates) - seconds + 1, seconds)]


def cycles(rates: list[float]) -> list[Cycle]:
    """Each time that the rate decays and then springs back, at the scale that shows most."""
    by_scale = (
        [
            Cycle(c.fade_from * size, c.jump_at * size, c.depth, size)
            for c in _cycles(_binned(rates, size))
        ]
        for size in _SCALES
    )
    return max(by_scale, key=len)


def _fades_to(rates: list[float]) -> float | None:
    """1 if it held its rate."""
    depths = (_fade(_binned(rates, size)) for size in _SCALES)
    return next((each for each in depths if each is not None), 1)


def _steady(sample: Sample) -> list[float]:
    series = sample.timeline
    return list(series["per_second"][headline_role(sample)][slice(*series["steady"])])


def _vacuum_seconds(debt: dict[str, list[float]]) -> list[float]:
    ended = [False, *(after > before for before, after in pairwise(debt["autovacuums"]))]
    marks = zip(debt["second"], debt["vacuuming"], ended, strict=True)
    return [second for second, running, done in marks if running or done]


def patterns(samples: list[Sample]) -> list[dict[str, Any]]:
    found = []
    for sample, series in zip(samples, series_of(samples), strict=True):
        first, vacuums = series["steady"][0], _vacuum_seconds(series["debt"])
        found += [
            {
                "round": sample.round,
                "fade_from_second": first + each.fade_from,
                "jump_at_second": first + each.jump_at,
                "depth": each.depth,
                "near_a_vacuum": any(
                    abs(first + each.jump_at - s) < _NEAR_SECONDS + each.scale for s in vacuums
                ),
            }
            for each in cycles(_steady(sample))
        ]
    return found


def figures(samples: list[Sample], indexing: bool) -> Figures:
    """Building indexes has no rate by the second."""
    rounds = [] if indexing else list(map(_steady, samples))
    rounds = [each for each in rounds if len(each) >= FEWEST_SECONDS and any(each)]
    tails = ((sorted(each)[int(_SLOW_SHARE * len(each))], median(each)) for each in rounds)
    return {
        "rate_spread": mean(pstdev(each) / fmean(each) for each in rounds),
        "slow_tail": mean(tail and tail / middle for tail, middle in tails),
        "fade": mean(_fades_to(each) for each in rounds if len(each) >= _SHORTEST_FADE),
        "longest_stall_seconds": max(slowest(samples, r) for r in samples[0].details["histograms"]),
    }
