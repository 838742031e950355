"""One function decides every verdict, and `compare` withholds whatever `report` withholds."""

import ast
import json
from dataclasses import replace
from pathlib import Path

import pytest

import pgbenchctl
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.verdicts import Finding, Withholding, decide_verdicts
from pgbenchctl.control.comparisons import report_of_sources
from pgbenchctl.model.options import EngineName, ReportOptions
from pgbenchctl.model.sample import Debt, StepDetails, Timeline
from pgbenchctl.model.saved import StoredRun
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
from tests.rendering import render
from tests.synthetic import arm, report_on, run_of, run_on_two_hosts, steady, warnings_of

FLAT = [1000] * 6


def estimated(ratio=0.9, interval=(0.89, 0.91), p_value=0.001, **fields):
    return Result("B", base="A", ratio=ratio, interval=interval, p_value=p_value, **fields)


@pytest.mark.parametrize(
    ("ratio", "interval", "p_value", "expected"),
    [
        (0.99, (0.985, 0.995), 0.01, "slower"),
        (1.01, (1.005, 1.015), 0.01, "faster"),
        (0.997, (0.996, 0.998), 0.01, "equivalent"),
        (0.99, (0.985, 0.995), 0.06, "equivalent"),
        (0.97, (0.95, 0.99), 0.06, "inconclusive"),
        (1.0, (0.99, 1.021), 0.06, "inconclusive"),
        (0.5, None, 0.01, "inconclusive"),
    ],
)
def test_an_estimate_earns_its_verdict(ratio, interval, p_value, expected):
    (result,) = decide_verdicts([estimated(ratio, interval, p_value)], [], 0.02)
    assert (result.verdict, result.withheld) == (expected, ())


def test_a_failed_result_is_not_counted_among_the_tests():
    results = [estimated(p_value=0.04), estimated(p_value=0.9, failure=WarningCode.TEST_FAILED)]
    assert [one.verdict for one in decide_verdicts(results, [], 0.02)] == ["slower", "failed"]


def test_only_the_warnings_that_took_a_verdict_away_are_named_in_any_order():
    named, other = estimated(), estimated()
    findings = [
        Finding(WarningCode.SEQUENCE_BROKEN, "", [Withholding(named)]),
        Finding(WarningCode.SLA_FAILED, "", [Withholding(named, unless=[Verdict.SLOWER])]),
        Finding(WarningCode.HOSTS_DISAGREE, "", [Withholding(named, wider_interval=(0.8, 1.1))]),
    ]
    for order in (findings, findings[::-1]):
        withheld, kept = decide_verdicts([named, other], order, 0.02)
        assert (withheld.verdict, withheld.ratio, withheld.interval) == ("inconclusive", 0.9, None)
        assert set(withheld.withheld) == {"sequence-broken", "hosts-disagree"}
        assert (kept.verdict, kept.withheld) == ("slower", ())
    assert (named.verdict, named.interval) == (None, (0.89, 0.91))


def test_one_function_sets_verdicts():
    def sets_verdict(node):
        if isinstance(node, ast.Attribute):
            return node.attr in ("verdict", "withheld") and isinstance(node.ctx, ast.Store)
        makes_result = isinstance(node, ast.Call) and ast.unparse(node.func) in (
            "Result",
            "replace",
        )
        return makes_result and any(word.arg in ("verdict", "withheld") for word in node.keywords)

    paths = Path(pgbenchctl.__file__).parent.rglob("*.py")
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_text())))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    setters = [node.name for node in functions if any(map(sets_verdict, ast.walk(node)))]
    assert setters == ["_decided"]


def after_a_failed_step(failure=(("invalid", "FATAL"),)):
    def extra(*sample):
        return dict(failure) if sample == ("update-one", "B", 2) else {}

    run = run_of({name: [FLAT, steady(0.9)] for name in ("update-one", "scan")}, extra=extra)
    return replace(run, options=replace(run.options, engine=EngineName.SYSBENCH))


def after_a_failed_warm_up():
    return after_a_failed_step({"counters": {"failed_warm_ups": 1}})


def behind_the_sla():
    def extra(test, name, number):
        rate = 900 if name == "B" else 1000
        details = StepDetails({"query": [1] * 10}, background_rate=rate, target_rate=1000)
        timeline = Timeline({"query": [1]}, {"query": [1]}, Debt(*[[0, 0]] * 9), [1], [0, 1])
        return {"details": details, "timeline": timeline}

    run = run_of({"qr100.L1": [FLAT, steady(1.2)]}, extra=extra)
    options = replace(run.options, engine=EngineName.INSERT, churn_rows=100, seconds=1)
    return replace(run, options=options)


def with_an_idle_setting():
    arms = [arm(name, {"jit": value}) for name, value in (("A", "on"), ("B", "off"))]
    return run_of({"scan": [FLAT, steady(1)]}, arms=arms)


def with_an_unread_setting():
    odd = arm("B", requested={"auto_explain.log_analyze": "on"})
    arms = [arm("A"), replace(odd, unused_settings=list(odd.requested))]
    return run_of({"scan": [FLAT, steady(1)]}, arms=arms)


def with_other_rows():
    def extra(test, name, number):
        return {"counters": {"rows": 99 if name == "B" else 100}}

    return run_of({"scan": [FLAT, steady(0.9)]}, extra=extra)


def on_hosts_that_disagree():
    return run_on_two_hosts({"scan": [FLAT * 2, steady(0.9) + steady(1)]})


def compared_with_a_copy(run, **options):
    sources = [StoredRun(name, name, run) for name in ("one", "two")]
    return report_of_sources(sources, ReportOptions(**options))


@pytest.mark.parametrize(
    ("make_run", "code"),
    [
        (after_a_failed_step, "sequence-broken"),
        (after_a_failed_warm_up, "sequence-broken"),
        (behind_the_sla, "sla-failed"),
        (with_an_idle_setting, "not-exercised"),
        (with_an_unread_setting, "not-exercised"),
        (with_other_rows, "test-failed"),
        (on_hosts_that_disagree, "hosts-disagree"),
    ],
)
def test_compare_withholds_what_report_withholds(make_run, code):
    own = report_on(make_run()).tests[-1].results[1]
    assert own.withheld == (code,)
    report = compared_with_a_copy(make_run())
    _, paired, _, unpaired = report.tests[-1].results
    for result in (paired, unpaired):
        assert (result.verdict, result.withheld) == (own.verdict, (code,))
    assert code in warnings_of(report)


def test_a_failed_step_withholds_group_means_and_only_from_arms_that_started_unalike():
    report = compared_with_a_copy(after_a_failed_step())
    (group,) = (group for group in report.groups if group.includes(report.tests[-1]))
    for row in (report.tests[-1], group):
        verdicts = [result.verdict for result in row.results]
        assert verdicts == [None, "inconclusive", "equivalent", "inconclusive"]


def test_a_failed_step_on_the_base_withholds_the_other_runs_verdicts():
    report = compared_with_a_copy(after_a_failed_step(), base="one/B")
    assert report.tests[-1].results[2].withheld == ("sequence-broken",)


def test_json_has_withheld_only_where_a_verdict_was():
    tests = json.loads(render(report_on(after_a_failed_warm_up()), "json"))["tests"]
    assert [result.get("withheld") for result in tests[1]["results"]] == [None, ["sequence-broken"]]
    tests = json.loads(render(report_on(run_of({"scan": [FLAT, FLAT]})), "json"))["tests"]
    assert not any("withheld" in result for result in tests[0]["results"])
