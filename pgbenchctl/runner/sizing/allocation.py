"""How many rounds to run, and how long each test is to be in them. It sees noise, never a ratio."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean, median

# A test and its count of clients.
Key = tuple[str, int]
FEWEST_ROUNDS = 3
# With fewer, the interval's own width is too much a matter of luck.
_FEWEST_PLANNED = 8
_ROUNDS_OUT_OF_REACH = 30
# Of a test's usual length. Much shorter, and it would measure mostly its own start.
SHORTEST, LONGEST = 0.5, 20.0
_ENOUGH_TO_POOL = 5
_NO_NOISE = 1e-10


@dataclass(frozen=True)
class Noise:
    """Variances of one round's log ratio, and its seconds in a round, at a test's usual length."""

    between: float
    within: float
    seconds: float
    shortest: float = SHORTEST
    longest: float = LONGEST

    def variance(self, length: float = 1) -> float:
        return self.between + self.within / length

    def bounded(self, length: float) -> float:
        return min(self.longest, max(self.shortest, length))


@dataclass(frozen=True)
class Sizing:
    # Of all hosts together.
    rounds: int
    # By test, as a multiple of its usual length.
    lengths: dict[Key, float]
    round_seconds: float

    @property
    def seconds(self) -> float:
        return self.rounds * self.round_seconds


def half_width(variance: float, rounds: int) -> float:
    """Of a 95% interval. Student's t is by its series, within 1% from 6 rounds on."""
    z, freedom = 1.96, rounds - 1
    t = z + (z**3 + z) / 4 / freedom + (5 * z**5 + 16 * z**3 + 3 * z) / 96 / freedom**2
    return t * math.sqrt(variance / rounds)


def steadied(noises: dict[Key, Noise], rounds: int) -> dict[Key, Noise]:
    """A few rounds misjudge a variance by half or more. So each is drawn toward those of the
    other tests, and raised to a level that it exceeds one time in five."""
    totals = {key: max(_NO_NOISE, each.variance()) for key, each in noises.items()}
    pooled = len(noises) >= _ENOUGH_TO_POOL
    typical, freedom = median(totals.values()), (rounds - 1) * (3 if pooled else 1)
    # The fifth of chi-square, by Wilson and Hilferty.
    caution = (1 - 2 / (9 * freedom) - 0.8416 * math.sqrt(2 / (9 * freedom))) ** -3
    usual_share = fmean(each.within / totals[key] for key, each in noises.items())
    found = {}
    for key, each in noises.items():
        total = caution * (totals[key] ** (2 / 3) * typical ** (1 / 3) if pooled else totals[key])
        share = min(0.8, max(0.2, (each.within / totals[key] + usual_share) / 2))
        found[key] = Noise(
            total * (1 - share), total * share, each.seconds, each.shortest, each.longest
        )
    return found


def _sizing(
    rounds: int, noises: dict[Key, Noise], lengths: dict[Key, float], overhead: float
) -> Sizing:
    seconds = overhead + sum(each.seconds * lengths[key] for key, each in noises.items())
    return Sizing(rounds, lengths, seconds)


def for_precision(
    noises: dict[Key, Noise], overhead: float, precision: float, most_rounds: int
) -> Sizing | None:
    """The quickest that gives every test that precision, if any does."""
    possible = []
    for rounds in range(max(FEWEST_ROUNDS, min(_FEWEST_PLANNED, most_rounds)), most_rounds + 1):
        allowed = (precision / half_width(1, rounds)) ** 2
        if all(each.variance(each.longest) < allowed for each in noises.values()):
            lengths = {k: n.bounded(n.within / (allowed - n.between)) for k, n in noises.items()}
            possible.append(_sizing(rounds, noises, lengths, overhead))
    return min(possible, key=lambda each: each.seconds, default=None)


def aimed(
    noises: dict[Key, Noise], overhead: float, precision: float, seconds: float, most_rounds: int
) -> Sizing | None:
    """Nothing if the precision takes more than so many seconds. With no such limit, a test that
    cannot reach it keeps its usual length, and does not hold up the others."""
    if seconds < math.inf:
        found = for_precision(noises, overhead, precision, most_rounds)
        return found if found and found.seconds <= seconds else None
    allowed = (precision / half_width(1, most_rounds)) ** 2
    within_reach = {k: each for k, each in noises.items() if each.variance(each.longest) < allowed}
    others = sum(each.seconds for key, each in noises.items() if key not in within_reach)
    found = for_precision(within_reach, overhead + others, precision, most_rounds)
    rounds = found.rounds if found and within_reach else min(most_rounds, _ROUNDS_OUT_OF_REACH)
    return _sizing(
        rounds, noises, dict.fromkeys(noises, 1.0) | (found.lengths if found else {}), overhead
    )


def for_time(noises: dict[Key, Noise], overhead: float, seconds: float, most_rounds: int) -> Sizing:
    """The least variance, summed over the tests, that so many seconds allow."""
    between = sum(each.between for each in noises.values())
    best = {k: math.sqrt(n.within * overhead / (n.seconds * between)) for k, n in noises.items()}
    possible: list[tuple[float, Sizing]] = []
    # Few rounds call for shorter tests than those, and a limit on rounds for longer ones.
    for factor in (2 ** (step / 2) for step in range(-10, 11)):
        lengths = {key: each.bounded(best[key] * factor) for key, each in noises.items()}
        each_round = _sizing(1, noises, lengths, overhead).round_seconds
        rounds = int(min(most_rounds, seconds / each_round))
        if rounds < FEWEST_ROUNDS and not possible:
            return Sizing(min(FEWEST_ROUNDS, most_rounds), lengths, each_round)
        if rounds >= FEWEST_ROUNDS:
            variance = sum(each.variance(lengths[key]) for key, each in noises.items())
            possible.append((half_width(variance, rounds), Sizing(rounds, lengths, each_round)))
    return min(possible, key=lambda each: each[0])[1]
