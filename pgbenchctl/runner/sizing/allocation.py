"""This module chooses the rounds and each test's length, from noise and never a ratio."""

import math
from dataclasses import dataclass, replace
from statistics import fmean, median

from pgbenchctl.model.schedule import Case, Noise

FEWEST_ROUNDS = 3
# With fewer rounds, the interval's own width is too much a matter of luck.
_FEWEST_PLANNED = 8
# A run gets so many rounds if no test can reach the precision.
_ROUNDS_OUT_OF_REACH = 30
_TESTS_TO_POOL = 5
_NO_NOISE = 1e-10


@dataclass(frozen=True)
class Allocation:
    # These are the rounds of all hosts together.
    rounds: int
    # Each length is a multiple of the test's usual one.
    lengths: dict[Case, float]
    round_seconds: float

    @property
    def seconds(self) -> float:
        return self.rounds * self.round_seconds


def half_width(variance: float, rounds: int) -> float:
    """Return half of a 95% interval. The series for Student's t is within 1% from 6 rounds on."""
    z, freedom = 1.96, rounds - 1
    t = z + (z**3 + z) / 4 / freedom + (5 * z**5 + 16 * z**3 + 3 * z) / 96 / freedom**2
    return t * math.sqrt(variance / rounds)


def steadied(noises: dict[Case, Noise], rounds: int) -> dict[Case, Noise]:
    """Return cautious estimates, since a few rounds misjudge a variance by half or more.

    Each variance is drawn toward those of the other tests, and then raised to a level that the
    true one exceeds one time in five.
    """
    totals = {case: max(_NO_NOISE, noise.variance()) for case, noise in noises.items()}
    pooled = len(noises) >= _TESTS_TO_POOL
    typical, freedom = median(totals.values()), (rounds - 1) * (3 if pooled else 1)
    # This is from the 20th percentile of chi-square, by Wilson and Hilferty's approximation.
    safety_factor = (1 - 2 / (9 * freedom) - 0.8416 * math.sqrt(2 / (9 * freedom))) ** -3
    usual_share = fmean(noise.within / totals[case] for case, noise in noises.items())
    found = {}
    for case, noise in noises.items():
        drawn = totals[case] ** (2 / 3) * typical ** (1 / 3) if pooled else totals[case]
        total = safety_factor * drawn
        share = min(0.8, max(0.2, (noise.within / totals[case] + usual_share) / 2))
        found[case] = replace(noise, between=total * (1 - share), within=total * share)
    return found


def _allocation(
    rounds: int, noises: dict[Case, Noise], lengths: dict[Case, float], overhead: float
) -> Allocation:
    seconds = overhead + sum(noise.seconds * lengths[case] for case, noise in noises.items())
    return Allocation(rounds, lengths, seconds)


def for_precision(
    noises: dict[Case, Noise], overhead: float, precision: float, most_rounds: int
) -> Allocation | None:
    """Return the quickest allocation that gives every test the precision, if any does."""
    possible = []
    for rounds in range(max(FEWEST_ROUNDS, min(_FEWEST_PLANNED, most_rounds)), most_rounds + 1):
        allowed = (precision / half_width(1, rounds)) ** 2
        if all(noise.variance(noise.longest) < allowed for noise in noises.values()):
            lengths = {
                case: noise.bounded(noise.within / (allowed - noise.between))
                for case, noise in noises.items()
            }
            possible.append(_allocation(rounds, noises, lengths, overhead))
    return min(possible, key=lambda option: option.seconds, default=None)


def aimed(
    noises: dict[Case, Noise], overhead: float, precision: float, seconds: float, most_rounds: int
) -> Allocation | None:
    """Return an allocation for the precision, or None if that takes more than so many seconds.

    Without a limit on time, a test that cannot reach the precision keeps its usual length, and
    does not hold up the others.
    """
    if seconds < math.inf:
        found = for_precision(noises, overhead, precision, most_rounds)
        return found if found and found.seconds <= seconds else None
    allowed = (precision / half_width(1, most_rounds)) ** 2
    within_reach = {
        case: noise for case, noise in noises.items() if noise.variance(noise.longest) < allowed
    }
    others = sum(noise.seconds for case, noise in noises.items() if case not in within_reach)
    found = for_precision(within_reach, overhead + others, precision, most_rounds)
    rounds = found.rounds if found and within_reach else min(most_rounds, _ROUNDS_OUT_OF_REACH)
    lengths = dict.fromkeys(noises, 1.0) | (found.lengths if found else {})
    return _allocation(rounds, noises, lengths, overhead)


def for_time(
    noises: dict[Case, Noise], overhead: float, seconds: float, most_rounds: int
) -> Allocation:
    """Return the allocation with the least variance, summed over the tests, in the time."""
    between = sum(noise.between for noise in noises.values())
    best = {
        case: math.sqrt(noise.within * overhead / (noise.seconds * between))
        for case, noise in noises.items()
    }
    possible: list[tuple[float, Allocation]] = []
    # Few rounds call for shorter tests than those, and a limit on rounds for longer ones.
    for factor in (2 ** (step / 2) for step in range(-10, 11)):
        lengths = {case: noise.bounded(best[case] * factor) for case, noise in noises.items()}
        round_seconds = _allocation(1, noises, lengths, overhead).round_seconds
        rounds = int(min(most_rounds, seconds / round_seconds))
        if rounds < FEWEST_ROUNDS and not possible:
            return Allocation(min(FEWEST_ROUNDS, most_rounds), lengths, round_seconds)
        if rounds >= FEWEST_ROUNDS:
            variance = sum(noise.variance(lengths[case]) for case, noise in noises.items())
            width = half_width(variance, rounds)
            possible.append((width, Allocation(rounds, lengths, round_seconds)))
    return min(possible, key=lambda pair: pair[0])[1]
