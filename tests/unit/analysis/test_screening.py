"""A screening chooses the suspects, which are judged on fresh rounds alone."""

import random

import pytest

from benchmarks.screening import normal, simulate
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.sample import ScreenedRate
from pgbenchctl.runner.screening import suspects
from tests.experiments import experiment, plan_of
from tests.synthetic import report_of, steady, warnings_of

SCREENING = len(steady(1))


def screened(rates, **extra):
    def marks(test, arm, number):
        return {"screening": number <= SCREENING or None, **extra.get(f"{test}{arm}{number}", {})}

    return report_of(rates, extra=marks)


def flat(rounds):
    return [1000] * rounds


def test_only_fresh_rounds_judge_a_suspect_and_only_the_screening_a_mean():
    report = screened(
        {
            "fluke": [flat(12), steady(0.9) + steady(1)],
            "real": [flat(12), steady(0.9) + steady(0.8)],
            "cleared": [flat(6), steady(1)],
            "missed": [flat(6), steady(0.9)],
        }
    )
    found = {row.name: (row.suspect, row.results[1].verdict) for row in report.tests}
    assert found == {
        "fluke": (True, "equivalent"),
        "real": (True, "slower"),
        "cleared": (False, "equivalent"),
        "missed": (False, "inconclusive"),
    }
    real = report.tests[1].results[1]
    assert (real.ratio, real.value) == pytest.approx((0.8, 800), rel=1e-4)
    assert report.groups[0].results[1].ratio == pytest.approx(0.9**0.75, rel=1e-4)
    assert (len(report.rounds), report.provisional) == (12, False)
    assert "The 2 suspects went on, to be judged on 6 fresh" in warnings_of(report)["screened"]


def test_a_suspect_keeps_a_failure_from_the_screening():
    report = screened({"t": [flat(12), steady(1) * 2]}, tB2={"invalid": "it crashed"})
    assert (report.tests[0].results[1].verdict, report.tests[0].results[1].error) == (
        "failed",
        "it crashed",
    )


def test_the_suspects_differ_between_any_two_arms_clearly_or_by_much():
    noisy = [1000 * factor for factor in (0.8, 1.2, 0.9, 1.1, 0.85, 1.0)]
    rates = {f"same-{n}": [flat(6), steady(1), steady(1)] for n in range(9)}
    rates["small"] = [flat(6), steady(0.99), steady(1)]
    rates["between-the-others"] = [flat(6), steady(0.998), steady(1.002)]
    rates["large-but-noisy"] = [flat(6), noisy, steady(1)]
    rates["large"] = [flat(6), steady(1), steady(2)]
    chosen = suspects(
        ScreenedRate(number, str(arm), test, 1, rate)
        for test, by_arm in rates.items()
        for arm, series in enumerate(by_arm)
        for number, rate in enumerate(series)
    )
    assert chosen == {"small", "between-the-others", "large-but-noisy", "large"}


@pytest.mark.slow
def test_identical_arms_rarely_get_a_verdict_unless_the_screening_is_used_again():
    rng = random.Random(1)
    outcomes = [simulate(rng, normal) for _ in range(200)]
    assert sum(bool(own.screened) for own in outcomes) <= 10
    assert sum(bool(own.reused) for own in outcomes) > 20


@pytest.mark.parametrize(
    ("words", "screen", "rounds"),
    [
        (["18.4", "18.6"], 6, 14),
        (["18.4", "18.6", "--rounds=4"], 4, 8),
        (["18.4", "18.6", "--screen=0"], 0, 8),
        (["18.4", "18.6", "--tests=join"], None, 8),
        (["18.4", "18.6", "--tests=join", "--screen=3"], 3, 11),
        (["18.4", "18.6", "--profile=smoke"], None, 3),
        (["18.4"], None, 8),
        (["17.10", "18.4"], None, 13),
        (["17.10", "18.4", "--screen=5"], 5, 13),
    ],
)
def test_when_the_core_suite_is_screened(words, screen, rounds):
    options = plan_of(experiment(*words, "--suite=core")).options
    assert (options.screen or None, len(options.rounds)) == (screen or None, rounds)


@pytest.mark.parametrize("words", [["--screen=2"], ["--screen=4", "--budget=5m"]])
def test_a_screening_that_cannot_work_is_refused(words):
    with pytest.raises(InputError, match="--screen"):
        experiment("18.4", "18.4", "--suite=core", *words)
