"""This benchmark puts simulated sweeps through the real choice of suspects and verdicts."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.verdicts import decide_verdicts
from pgbenchctl.model.sample import ScreenedRate
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.runner.screening import suspects

_TESTS, _GROUPS, _SCREENING, _FRESH = 217, 14, 6, 8
_REPORTS = 1000
# By test, these are the log ratios of each round.
_Logs = dict[str, list[float]]
Noise = Callable[[random.Random], float]


def normal(rng: random.Random) -> float:
    return rng.gauss(0, 0.016)


def stalls(rng: random.Random) -> float:
    """Now and then one arm loses a slice to the hypervisor."""
    stall = rng.choice((-1, 1)) * rng.expovariate(1 / 0.08) if rng.random() < 0.05 else 0
    return rng.gauss(0, 0.012) + stall


def _result(logs: list[float]) -> Result:
    result = Result("arm", base="base")
    result.set_estimate(stats.estimate(logs))
    return result


def _changed(judged: _Logs, of_means: _Logs) -> set[str]:
    """Return the tests and groups that are called slower or faster."""
    members = list(of_means.values())
    means = {
        f"group {group}": list(map(fmean, zip(*members[group::_GROUPS], strict=True)))
        for group in range(_GROUPS)
    }
    rows = judged | means
    decided = decide_verdicts(list(map(_result, rows.values())), [], margin=0.02)
    verdicts = zip(rows, decided, strict=True)
    return {name for name, own in verdicts if own.verdict in (Verdict.SLOWER, Verdict.FASTER)}


@dataclass(frozen=True)
class Outcome:
    """An Outcome has the rows that each of three methods calls changed, in one simulated sweep."""

    screened: set[str]
    # All tests get as many rounds as the same time allows.
    unscreened: set[str]
    # The suspects are judged on all their rounds, the screening's too.
    reused: set[str]


def simulate(rng: random.Random, noise: Noise, slowed_by: float = 0) -> Outcome:
    """Simulate a sweep in which only the first test may differ. All tests share a start's luck."""
    starts = [rng.gauss(0, 0.008) for _ in range(_SCREENING + _FRESH)]
    logs = {f"test {number}": [own + noise(rng) for own in starts] for number in range(_TESTS)}
    logs["test 0"] = [log + math.log(1 - slowed_by) for log in logs["test 0"]]
    first = {test: own[:_SCREENING] for test, own in logs.items()}
    chosen = suspects(
        ScreenedRate(number, arm, test, 1, rate)
        for test, own in first.items()
        for number, log in enumerate(own)
        for arm, rate in (("base", 1.0), ("arm", math.exp(log)))
    )
    affordable = _SCREENING + math.ceil(_FRESH * len(chosen) / _TESTS)
    alike = {test: own[:affordable] for test, own in logs.items()}
    return Outcome(
        screened=_changed({test: logs[test][_SCREENING:] for test in chosen}, first),
        unscreened=_changed(alike, alike),
        reused=_changed({test: logs[test] for test in chosen}, first),
    )


def _shares(outcomes: list[Outcome], counts: Callable[[set[str]], bool]) -> str:
    methods = vars(outcomes[0])
    shares = {name: fmean(counts(getattr(own, name)) for own in outcomes) for name in methods}
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def simulations(_runs: Path, _prefix: Path) -> Iterator[str]:
    for noise in (normal, stalls):
        rng = random.Random(1)
        outcomes = [simulate(rng, noise) for _ in range(_REPORTS)]
        yield f"{noise.__name__}, reports with a false verdict: {_shares(outcomes, bool)}"
        outcomes = [simulate(rng, noise, slowed_by=0.03) for _ in range(_REPORTS // 4)]
        found = _shares(outcomes, lambda changed: "test 0" in changed)
        yield f"{noise.__name__}, a slowdown of 3% is found: {found}"
