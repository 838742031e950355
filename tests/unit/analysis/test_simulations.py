"""Whole reports on simulated sweeps, whose true ratios are known."""

import math
import os
import random

import pytest

from pgbenchctl.analysis.metrics import metrics_of
from tests.synthetic import report_of

TESTS, ROUNDS = 32, 14
# docs/performance.md has the figures of 2,000, which take a minute more.
REPORTS = int(os.environ.get("PGBENCHCTL_TEST_REPORTS", "500"))
GROUPS = {f"t{n}": f"g{n // 8}" for n in range(TESTS)}


@pytest.fixture
def only_estimates_and_verdicts(monkeypatch):
    """Skip half of the work. The samples have no counters, and patterns change no verdict."""
    unknown = metrics_of([])
    monkeypatch.setattr("pgbenchctl.analysis.rows.metrics_of", lambda samples: unknown)
    monkeypatch.setattr("pgbenchctl.analysis.compare.add_patterns", lambda report: None)


def normal(rng):
    return rng.gauss(0, 0.006)


def stalls(rng):
    """Now and then a slice is lost to the hypervisor."""
    return rng.gauss(0, 0.005) - (rng.expovariate(1 / 0.08) if rng.random() < 0.05 else 0)


def simulate(rng, noise, truth):
    """The machine drifts for both arms, and each postmaster has a speed of its own."""
    drift = [[rng.gauss(0, 0.2) for _ in range(ROUNDS)] for _ in range(TESTS)]
    starts = [[rng.gauss(0, 0.006) for _ in range(ROUNDS)] for _ in range(2)]
    rates = {
        name: [
            [
                1000 * truth(test) ** arm * math.exp(drift[test][n] + starts[arm][n] + noise(rng))
                for n in range(ROUNDS)
            ]
            for arm in range(2)
        ]
        for test, name in enumerate(GROUPS)
    }
    return report_of(rates, groups=GROUPS)


@pytest.mark.slow
@pytest.mark.usefixtures("only_estimates_and_verdicts")
# Heavy tails make a t interval err on the wide side.
@pytest.mark.parametrize(("noise", "most_coverage"), [(normal, 0.95), (stalls, 0.975)])
def test_identical_arms_are_covered_and_rarely_get_a_verdict(noise, most_coverage):
    reports = REPORTS
    rng = random.Random(1)
    covered = groups_covered = false = 0
    for _ in range(reports):
        report = simulate(rng, noise, lambda _: 1)
        tests, groups = ([row.results[1] for row in rows] for rows in (report.tests, report.groups))
        covered += sum(test.interval[0] <= 1 <= test.interval[1] for test in tests)
        groups_covered += sum(result.interval[0] <= 1 <= result.interval[1] for result in groups)
        false += any(result.verdict in ("slower", "faster") for result in tests + groups)
    coverage, group_coverage = covered / reports / TESTS, groups_covered / reports / 4
    print(f"coverage {coverage:.2%}, of groups {group_coverage:.2%}, false {false / reports:.2%}")
    # This is two standard errors of the simulation. A group's are about twice as large.
    error = 0.005 * math.sqrt(2000 / reports)
    assert 0.95 - error <= coverage <= most_coverage + error
    assert abs(group_coverage - 0.95) <= 2 * error
    assert false / reports <= 0.05


def test_a_real_change_is_found_and_covered_and_never_called_equivalent():
    rng = random.Random(2)
    results = [
        simulate(rng, normal, lambda n: 1 if n else 0.97).tests[0].results[1] for _ in range(200)
    ]
    assert sum(result.verdict == "slower" for result in results) >= 190
    assert sum(result.interval[0] <= 0.97 <= result.interval[1] for result in results) >= 184
    assert not any(result.verdict in ("faster", "equivalent") for result in results)
