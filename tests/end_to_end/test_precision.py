"""Runs that size themselves, and `calibrate`."""

import json

import pytest

from benchmarks.support import LEAN
from tests.end_to_end.commands import codes, direct, sweep

pytestmark = pytest.mark.slow
SMALL = ("--rows=2000", "--seconds=0.02", "--tests=point-query", *LEAN)
# The client reads this clock after each statement. So each seems to take 100 microseconds, give or
# take 10, whatever else the machine is doing.
STEADY_CLOCK = """
import itertools, random, runpy, sys, time

draws = random.Random(1)
ticks = (draws.randint(90_000, 110_000) for _ in itertools.count())
time.monotonic_ns = itertools.accumulate(ticks).__next__
# With so much CPU time, none of this clock's time can look stolen.
time.thread_time_ns = itertools.count(step=10**12).__next__
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_a_budget_ends_a_run_that_cannot_reach_its_precision(tmp_path, monkeypatch):
    # No budget may be shorter than 30 s, so most of this one is held back from the runner.
    monkeypatch.setattr("pgbenchctl.experiment.resolve._SECONDS_OUTSIDE_THE_RUNNER", 22)
    limits = ("--precision=.05%", "--budget=30")
    run = sweep(tmp_path, "18.4", "18.4", *SMALL, "--tests=delete", *limits)
    report, sizing = run.report, run.from_host("schedule.json")["sizing"]
    assert sizing["noise_rounds"] >= 3
    assert not report["provisional"]
    # The pilot's rounds are not among them.
    assert report["rounds"] == list(range(1, len(report["rounds"]) + 1))
    assert 3 <= len(report["rounds"]) < sizing["rounds"]
    assert "The budget of 30 s did not reach ±0.05%" in codes(report)["precision-missed"]
    assert "wider than was asked" in report["summary"]
    (host,) = json.loads(direct("status", run.path, "--format=json").stdout)["hosts"]
    assert host["rounds_done"] == host["rounds"] == len(report["rounds"])


@pytest.fixture
def steady_python(oldest_python, tmp_path):
    """Return a Python with which the runner measures 2% in seconds, even on a busy host."""
    program = tmp_path / "steady-python"
    program.write_text(f"#!{oldest_python}{STEADY_CLOCK}")
    program.chmod(0o755)
    return program


def test_calibrate_splits_the_noise_and_measures_what_it_planted(tmp_path, steady_python):
    run = tmp_path / "run"
    words = ["18.4", *SMALL, "--seconds=0.05", "--tests=update-index", "--rounds=4", "--out", run]
    said = direct("calibrate", *words, env={"PGBENCHCTL_TEST_HOST_PYTHON": str(steady_python)})
    assert "A planted slowdown of point-query, with a true ratio of 0.980" in said.stdout
    assert max(map(len, said.stdout.splitlines())) <= 72
    (host,) = json.loads((run / "calibration.json").read_text())["hosts"]

    assert [test["name"] for test in host["tests"]] == ["update-index", "point-query"]
    for test in host["tests"]:
        between, within = test["between_rounds"], test["within_rounds"]
        assert test["ratio"] == pytest.approx(1, abs=0.008)
        # The clock's 6% for a statement is a few tenths of a percent for a round of hundreds.
        assert 0 < within <= test["noise"] < 0.012
        assert test["noise"] ** 2 == pytest.approx(between**2 + within**2)

    planted = host["planted"]
    low, high = planted["interval"]
    assert planted["ratio"] == pytest.approx(1 / 1.02, abs=0.004)
    assert low < planted["ratio"] < high < 1
    assert "cannot be resumed" in direct("resume", run, status=2).stderr
