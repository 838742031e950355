"""These tests give `explain` and `calibrate` their runs' findings, and read their reports."""

import json
import math
from dataclasses import replace

import pytest

from pgbenchctl.analysis.diagnostics.calibration import calibration
from pgbenchctl.analysis.diagnostics.explain.explanation import explanation_of
from pgbenchctl.model.diagnostics.calibration import (
    Effort,
    FailedTest,
    MeasuredNoise,
    NoiseRecord,
    PlantedSlowdown,
)
from pgbenchctl.model.diagnostics.explain import ArmFindings, ExplainedStatement, StackProfile
from pgbenchctl.model.host import Conditions, Tuning
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.run import Host
from pgbenchctl.report.diagnostics import calibration as calibration_report
from pgbenchctl.report.diagnostics import explain as explain_report
from tests.synthetic import FACTS, SCHEDULE, WOBBLE, report_on, run_of, steady

HOST = Host("bench", [1], [], FACTS, SCHEDULE)
PROFILE = StackProfile(
    event="cpu-clock",
    samples=100,
    stacks={"main;ExecSort": 100},
    frequency=1000,
    operations=10,
    seconds=1,
    cpu_seconds=None,
)


def findings(*times_ms):
    node = {"Name": "Sort", "Plans": [], "Actual Loops": 0}
    repeats = [{"Execution Time": ms, "Plan": node} for ms in times_ms]
    return ArmFindings([ExplainedStatement("order", 100, "SELECT 1", repeats)], PROFILE)


def explained(by_arm, engine=EngineName.NATIVE):
    rerun = run_of({"t": [steady(1 - index / 10) for index in range(len(by_arm))]})
    run = replace(rerun, options=replace(rerun.options, engine=engine))
    return explanation_of(run, report_on(rerun), replace(rerun, hosts=[HOST]), by_arm, "t", 1)


def test_repeats_are_compared_in_pairs_and_a_failed_arm_is_named():
    explanation = explained([findings(1, 10, 4), findings(2, 20, 4), ArmFindings(error="no room")])
    data = json.loads(explain_report.render_json(explanation))
    base, slower, failed = data["statements"][0]["results"]
    assert (base["paired_ratio"], slower["paired_ratio"], failed) == (None, 2, None)
    assert data["bases"] == ["A", "A", "A"]
    assert data["measured"][0] == "B against A: 0.900, slower"
    assert [warning["code"] for warning in data["warnings"]] == [
        "test-failed",
        "few-samples",
        "no-kernel",
    ]
    assert "stacks" not in data["profiles"][0]
    text = explain_report.render_text(explanation)
    assert "| not run" in text and "t failed on C: no room" in text


def test_the_change_that_is_printed_is_that_of_the_times_beside_it():
    explanation = explained([findings(56, 56.8, 75), findings(56.1, 74.8, 75.1)])
    assert explanation.statements[0].results[1].time_ratio == 74.8 / 56.8
    text = explain_report.render_text(explanation)
    assert "+32%" in text and "unsteady: +0.2% pair by pair" in text


def test_a_lone_arm_shows_its_own_functions_and_plans():
    text = explain_report.render_text(explained([findings(1, 2, 3)]))
    assert "Functions of A" in text and "Plans of A" in text
    assert "|" not in text and "?" not in text


def test_a_rerun_by_another_engine_says_so():
    explanation = explained([findings(1)], EngineName.SYSBENCH)
    messages = {warning.code: warning.message for warning in explanation.warnings}
    assert messages["engine-differs"].startswith("The native engine sent these statements")


def test_a_calibration_judges_as_a_sweep_would_and_gives_advice():
    logs = [math.log(wobble) for wobble in WOBBLE]
    quiet = MeasuredNoise(
        between=9e-6,
        within=16e-6,
        seconds=1,
        test="quiet",
        clients=1,
        log_ratios=[[value, value] for value in logs],
        needs=Effort(5, 90),
    )
    planted = PlantedSlowdown("quiet", 0.02, [value - math.log(1.02) for value in logs])
    noise = NoiseRecord(0.01, 2, [quiet, FailedTest("broken", 1, "no room")], planted, None)
    host = replace(HOST, facts=replace(FACTS, tuning=Tuning(turbo=True)))
    found = calibration(host, noise, Conditions(seconds=10, stolen_seconds=5))
    assert [test.verdict for test in found.tests] == ["equivalent", None]
    assert (found.tests[0].noise, found.planted.verdict) == (pytest.approx(0.005), "slower")
    assert [advice.code for advice in found.advice] == ["noise-split", "host-busy", "tuning"]
    text = " ".join(calibration_report.render_text([found]).split())
    assert "contains the truth" in text and "broken failed: no room" in text


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {"Peak Memory Usage": 4096, "Hash Batches": 8},
            "hash table, 4,096 kB in memory 8 batches",
        ),
        ({"Peak Memory Usage": 24, "Disk Usage": 1500}, "24 kB in memory 1,500 kB on disk"),
        (
            {"Pre-sorted Groups": {"Sort Space Disk": {"Peak Sort Space Used": 900}}},
            "sorts of up to 900 kB on disk",
        ),
        (
            {"Workers": [{"Worker Number": 0, "Peak Memory Usage": 77}]},
            "worker 0: hash table, 77 kB",
        ),
    ],
)
def test_a_plan_shows_the_memory_of_its_hashes_and_sorts(keys, expected):
    found = findings(1)
    found.statements[0].repeats[0]["Plan"] |= {
        "Actual Loops": 1,
        "Actual Total Time": 1,
        "Actual Rows": 1,
        **keys,
    }
    assert expected in " ".join(explain_report.render_text(explained([found])).split())
