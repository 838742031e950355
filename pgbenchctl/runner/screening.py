"""This module chooses the suspects: the tests that go on after the screening.

They are judged on the later rounds alone. So no rule here can cause a false verdict, and the rule
decides only which changes can be found, and how long that takes.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, variance

from pgbenchctl.model.sample import ScreenedRate
from pgbenchctl.runner.sizing.allocation import FEWEST_ROUNDS, half_width

# A 90% interval is about this share of a 95% one.
_SHARE_OF_THE_INTERVAL = 0.8
# A change of this size is suspect even in a noisy test, and one of that size in none.
_LARGE_CHANGE, _NEGLIGIBLE_CHANGE = 0.02, 0.003
# There are always so many, so that every run has the rounds that were planned.
_FEWEST_SUSPECTS = 3
# These are the logs of one arm's rates, by round.
_Logs = dict[int, float]


def _suspicion(ours: _Logs, theirs: _Logs) -> float:
    """Return the change between two arms, as a multiple of the smallest one that is suspect."""
    logs = [ours[number] - theirs[number] for number in ours.keys() & theirs.keys()]
    if len(logs) < FEWEST_ROUNDS:
        return 0
    noise = _SHARE_OF_THE_INTERVAL * half_width(variance(logs), len(logs))
    return abs(fmean(logs)) / min(_LARGE_CHANGE, max(_NEGLIGIBLE_CHANGE, noise))


def suspects(rates: Iterable[ScreenedRate]) -> set[str]:
    """Return the tests in which any two arms may differ, as any may become the base."""
    logs: dict[tuple[str, int | None], dict[str, _Logs]] = defaultdict(lambda: defaultdict(dict))
    for rate in rates:
        logs[rate.test, rate.clients][rate.arm][rate.round] = math.log(rate.rate)
    suspicion: dict[str, float] = defaultdict(float)
    for (test, _), by_arm in sorted(logs.items()):
        pairs = itertools.combinations(by_arm.values(), 2)
        suspicion[test] = max([suspicion[test], *itertools.starmap(_suspicion, pairs)])
    ranked = sorted(suspicion, key=lambda test: -suspicion[test])
    return {*ranked[:_FEWEST_SUSPECTS], *(test for test in ranked if suspicion[test] >= 1)}
