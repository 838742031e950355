"""Reports on the published protocol, where a step inherits what the earlier ones left."""

from dataclasses import replace

from pgbenchctl.model.options import EngineName
from tests.synthetic import exit_status, report_on, run_of, steady, warnings_of

RATES = {name: [[1000] * 6, steady(0.9)] for name in ("update-one", "update-zipf", "scan")}


def report_with(changes):
    """By test and arm, what is different in round 2."""
    run = run_of(RATES, extra=lambda test, arm, n: changes.get((test, arm), {}) if n == 2 else {})
    return report_on(replace(run, options=replace(run.options, engine=EngineName.SYSBENCH)))


def verdicts(rows):
    return [row.results[1].verdict for row in rows]


def test_steps_after_a_failure_on_one_arm_keep_their_ratio_but_no_verdict():
    report = report_with({("update-zipf", "A"): {"invalid": "FATAL"}})
    assert verdicts(report.tests) == ["slower", "failed", "inconclusive"]
    assert verdicts(report.groups) == ["failed", "inconclusive"]
    assert report.tests[2].results[1].ratio < 1
    withheld = [row.results[1].withheld for row in report.tests]
    assert withheld == [(), ("test-failed",), ("sequence-broken",)]
    assert "update-zipf failed on only one of A and B" in warnings_of(report)["sequence-broken"]


def test_a_step_that_failed_on_both_arms_costs_only_itself():
    report = report_with({("update-one", arm): {"invalid": "FATAL"} for arm in "AB"})
    assert verdicts(report.tests) == ["failed", "slower", "slower"]


def test_a_warm_up_that_failed_on_one_arm_cannot_pass_the_gate():
    assert exit_status(report_with({}), 0.8) == 0
    report = report_with({("scan", "B"): {"counters": {"failed_warm_ups": 1}}})
    assert verdicts(report.tests) == ["slower", "slower", "inconclusive"]
    assert "on B" in warnings_of(report)["warm-up-failed"]
    assert exit_status(report, 0.8) == 4
