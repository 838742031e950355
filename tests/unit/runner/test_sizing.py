"""Sizing a run from its noise."""

import math
import random
from dataclasses import replace
from statistics import variance

import pytest
from scipy.special import stdtrit

from pgbenchctl.analysis import stats
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import resolve
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.run import Host
from pgbenchctl.model.schedule import Noise
from pgbenchctl.model.status import State, Status
from pgbenchctl.runner.sizing import allocation
from tests.synthetic import FACTS, SCHEDULE, report_on, run_of, warnings_of

NOISES = {
    ("quiet", 1): Noise(0.004**2, 0.004**2, 0.15),
    ("jittery", 1): Noise(0.004**2, 0.04**2, 0.15),
    ("moody", 1): Noise(0.015**2, 0.004**2, 0.15),
}


def widths(found):
    return [
        allocation.half_width(noise.variance(found.lengths[key]), found.rounds)
        for key, noise in NOISES.items()
    ]


@pytest.mark.parametrize("rounds", [6, 14, 200])
def test_the_series_gives_students_t(rounds):
    exact = stdtrit(rounds - 1, 0.975) / math.sqrt(rounds)
    assert allocation.half_width(1, rounds) == pytest.approx(exact, rel=0.01)


def test_time_goes_to_the_test_that_it_helps():
    found = allocation.for_precision(NOISES, 3.0, 0.005, 2000)
    assert max(widths(found)) <= 0.005001
    quiet, jittery, _ = found.lengths.values()
    assert quiet == Noise.shortest < 4 < jittery
    alike = next(n for n in range(3, 999) if allocation.half_width(0.04**2, n) <= 0.005)
    assert found.seconds < alike * 3.45 / 3


def test_a_precision_that_the_rounds_cannot_give():
    assert allocation.for_precision(NOISES, 3.0, 0.005, 10) is None


def test_one_test_out_of_reach_does_not_hold_up_the_others():
    hopeless = {("wild", 1): Noise(0.2**2, 0.2**2, 0.15)}
    found = allocation.aimed(NOISES | hopeless, 3.0, 0.01, math.inf, 30)
    assert max(widths(found)) <= 0.01001
    assert found.seconds < 1.2 * allocation.for_precision(NOISES, 3.0, 0.01, 30).seconds
    assert allocation.aimed(hopeless, 3.0, 0.001, math.inf, 2000).rounds == 30


def test_a_budget_is_filled_and_kept():
    found = allocation.for_time(NOISES, 3.0, 600, 2000)
    assert 600 - found.round_seconds < found.seconds <= 600
    assert max(found.lengths, key=found.lengths.get) == ("jittery", 1)
    assert allocation.for_time(NOISES, 3.0, -5, 2000).rounds == 3
    limited = allocation.for_time(NOISES, 3.0, 600, 10)
    assert (limited.rounds, set(limited.lengths.values())) == (10, {Noise.longest})


def test_sized_runs_keep_their_coverage_and_mostly_reach_the_precision():
    rng, covered, reached, tries = random.Random(1), 0, 0, 600
    for _ in range(tries):
        seen = variance(rng.gauss(0, 0.02) for _ in range(6))
        noises = allocation.steadied({("t", 1): Noise(seen / 2, seen / 2, 0.15)}, 6)
        found = allocation.for_precision(noises, 1.0, 0.01, 120) or allocation.for_time(
            noises, 1, 1e9, 120
        )
        spread = math.sqrt(0.02**2 / 2 * (1 + 1 / found.lengths["t", 1]))
        low, high = stats.estimate([rng.gauss(0, spread) for _ in range(found.rounds)]).interval
        covered += low <= 1 <= high
        reached += stats.half_width((low, high)) <= 0.01
    assert covered / tries == pytest.approx(0.95, abs=0.025)
    assert reached / tries > 0.7


def test_a_missed_precision_and_an_exceeded_budget_are_told():
    run = run_of({"wide": [[1000] * 4, [960, 1040, 980, 1020]], "narrow": [[1000] * 4] * 2})
    status = Status(State.DONE, started=100, ended=190)
    host = Host("localhost", [1, 2, 3, 4], run.arms, FACTS, SCHEDULE, status, [])

    def warnings(**limits):
        options = replace(run.options, **limits)
        return warnings_of(report_on(replace(run, options=options, hosts=[host])))

    told = warnings(precision=0.01, budget=60)
    assert "took 1 min 30 s, over its budget of 1 min" in told["budget-exceeded"]
    assert "did not reach ±1% in 1 of 2 tests: wide." in told["precision-missed"]
    assert not {"budget-exceeded", "precision-missed"} & warnings(precision=0.1, budget=100).keys()


def resolved(**flags):
    return resolve(gather({"servers": ["17.10", "18.4"], **flags}, None))


@pytest.mark.parametrize(
    ("text", "seconds"), [("20m", 1200), ("90", 90), ("1h 30M", 5400), ("1.5min", 90), ("45s", 45)]
)
def test_budgets_as_people_write_them(text, seconds):
    options = resolved(budget=text).options
    assert (options.budget, options.rounds) == (seconds, None)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ({"budget": "20"}, "30s or more"),
        ({"budget": "soon"}, "such as 20m"),
        ({"precision": "1"}, "--precision: cannot use"),
        ({"precision": "1%", "servers": ["18.4"]}, "two arms"),
        ({"precision": "1%", "suite": "insert"}, "does not go with"),
    ],
)
def test_refusals(flags, problem):
    with pytest.raises(InputError, match=problem):
        resolved(**flags)
