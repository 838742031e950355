"""Runs that size themselves, and `calibrate`."""

import json

import pytest

from benchmarks.support import LEAN
from tests.end_to_end.commands import codes, direct, sweep

pytestmark = pytest.mark.slow
SMALL = ("--rows=2000", "--seconds=0.02", "--tests=point-query", *LEAN)


def test_a_budget_ends_a_run_that_cannot_reach_its_precision(tmp_path):
    run = sweep(
        tmp_path, "18.4", "18.4", *SMALL, "--tests=delete", "--precision=.05%", "--budget=30"
    )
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


def test_calibrate_splits_the_noise_and_measures_what_it_planted(tmp_path):
    words = ["18.4", *SMALL, "--tests=update-index", "--rounds=4", "--out", tmp_path]
    said = direct("calibrate", *words).stdout
    assert "A planted slowdown of point-query, with a true ratio of 0.980" in said
    assert max(map(len, said.splitlines())) <= 72
    (host,) = json.loads((tmp_path / "calibration.json").read_text())["hosts"]
    assert [each["name"] for each in host["tests"]] == ["update-index", "point-query"]
    for each in host["tests"]:
        assert each["within_rounds"] > 0
        assert each["noise"] ** 2 == pytest.approx(
            each["between_rounds"] ** 2 + each["within_rounds"] ** 2
        )
    assert (
        host["planted"]["interval"][0] < host["planted"]["ratio"] < host["planted"]["interval"][1]
    )
    assert "cannot be resumed" in direct("resume", tmp_path, status=2).stderr
