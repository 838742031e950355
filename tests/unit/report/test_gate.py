"""A gate says what its threshold is, and why each test passed or not."""

import json
from xml.etree import ElementTree

import pytest

from pgbenchctl.analysis.gate import with_gate
from pgbenchctl.model.manifest import SettingAlone
from tests.rendering import render
from tests.synthetic import arm, report_of, steady

RATES = {
    "lost": [steady(1), steady(0.8)],
    "noisy": [steady(1), [700, 1300, 900, 1100, 800, 1250]],
    "slightly": [steady(1), steady(0.99)],
}


def outcomes(report):
    root = ElementTree.fromstring(render(report, "junit"))
    cases = {case.get("name").split(",")[0]: case[0].tag for case in root.iter("testcase")}
    return cases, [int(root.get(name)) for name in ("tests", "failures", "errors", "skipped")]


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_the_report_has_the_threshold_and_each_test_that_did_not_pass(format_name):
    text = " ".join(render(with_gate(report_of(RATES), 0.95), format_name).split())
    assert "--fail-below 0.95 failed, so the exit status is 1" in text
    assert "lost with 1 client on B: it is slower, at 0.800" in text
    assert "noisy with 1 client on B: the interval of" in text
    assert "slightly with 1 client on B" not in text


def test_json_has_every_entry():
    gate = json.loads(render(with_gate(report_of(RATES), 0.7), "json"))["gate"]
    assert (gate["fail_below"], gate["exit_status"]) == (0.7, 0)
    assert [own["clearance"] for own in gate["entries"]] == ["passed"] * 3


def test_junit_follows_the_gate_or_else_the_verdicts():
    report = report_of(RATES)
    gated = {"lost": "failure", "noisy": "error", "slightly": "system-out"}
    assert outcomes(with_gate(report, 0.95)) == (gated, [3, 1, 1, 0])
    plain = {"lost": "failure", "noisy": "skipped", "slightly": "failure"}
    assert outcomes(report) == (plain, [3, 2, 0, 1])


def test_a_name_stays_text_in_junit():
    report = report_of(RATES, arms=[arm("A"), arm('<b a="é">&\x01')])
    case = ElementTree.fromstring(render(report, "junit")).find(".//testcase")
    assert case.get("classname").startswith('<b a="é">&')


@pytest.mark.parametrize("format_name", ["text", "markdown", "html", "json", "csv", "junit"])
def test_a_report_carries_its_date(format_name):
    assert "2026-03-04" in render(
        report_of(RATES, created="2026-03-04T05:06:07+00:00"), format_name
    )


def test_a_setting_alone_does_not_fail_the_gate():
    arms = [arm("A"), arm("B"), arm("jit=on", alone=SettingAlone("jit", "B"))]
    report = report_of({"x": [steady(1), steady(1), steady(0.5)]}, arms=arms)
    assert with_gate(report, 0.9).gate.exit_status == 0
