"""What a report says, and withholds, once it knows which tests ran the changed functions."""

import json

import pytest

from pgbenchctl.model.reach import Reach, ReachedFunction
from pgbenchctl.model.server import ExtensionLabel
from tests.rendering import render, summary_of
from tests.synthetic import arm, exit_status, report_of, steady, warnings_of

SAME = {"join": [steady(1)] * 2, "scan": [steady(1)] * 2}
IDLE = ReachedFunction("ExecIdle", "src/backend/executor/nodeHash.c", [])
BUSY = ReachedFunction("ExecBusy", "src/backend/executor/nodeHash.c", ["join"])


def verdicts(report):
    return [row.results[1].verdict for row in report.rows()]


def test_a_patch_that_no_test_reaches_is_not_cleared():
    report = report_of(SAME, reach=[Reach("B", "A", [IDLE])])
    assert set(verdicts(report)) == {"inconclusive"}
    assert report.tests[0].results[1].withheld == ("patch-not-reached",)
    assert summary_of(report).startswith("No test reaches the change in B")
    hint = warnings_of(report)["patch-not-reached"]
    assert "--suite core --tests affected" in hint
    assert "runs ExecIdle" in hint
    assert exit_status(report, 0.9) == 4


def test_a_slowdown_stands_even_if_no_test_reaches_the_patch():
    report = report_of({"join": [[1000] * 6, steady(0.8)]}, reach=[Reach("B", "A", [IDLE])])
    assert (verdicts(report)[0], exit_status(report, 0.9)) == ("slower", 1)


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_a_report_counts_the_functions_and_marks_the_tests(format_name):
    report = report_of(SAME, reach=[Reach("B", "A", [IDLE, BUSY])])
    assert (set(verdicts(report)), exit_status(report, 0.9)) == ({"equivalent"}, 0)
    text = render(report, format_name).replace("\\", "")
    assert "1 of 2 changed functions ran, in 1 test." in text
    assert text.index("Not run by any test") < text.index("ExecIdle") < text.index("ExecBusy")
    assert "join *" in text
    assert "scan *" not in text


def test_the_json_has_each_function_with_its_tests():
    data = json.loads(render(report_of(SAME, reach=[Reach("B", "A", [BUSY])]), "json"))
    (reach,) = data["reach"]
    assert (reach["arm"], reach["functions"]) == ("B", [vars(BUSY)])
    assert [test["results"][1]["reaches_change"] for test in data["tests"]] == [True, False]


@pytest.mark.parametrize(
    ("reach", "base", "cause"),
    [
        (Reach("B", "A", unknown="it does not compile"), None, "it does not compile"),
        (Reach("B", "A"), None, "it changes no function"),
        (Reach("B", "A", unknown="it failed"), "B", "the sweep had another base"),
    ],
)
def test_an_unknown_reach_is_said(reach, base, cause):
    arms = [arm("A"), arm("B", extension=ExtensionLabel("mine", "0" * 64))]
    report = report_of(SAME, base=base, arms=arms, reach=[reach])
    assert cause in warnings_of(report)["reach-unknown"]
    assert "equivalent" not in [own.verdict for own in report.results()]
    assert "not known how much of the changed code ran" in summary_of(report)


@pytest.mark.parametrize("base", ["B", "C"])
def test_another_base_does_not_clear_what_was_missed(base):
    arms = [arm("A"), *(arm(name, extension=ExtensionLabel(name, name * 64)) for name in "BC")]
    reach = [Reach("B", "A", [IDLE]), Reach("C", "A", [IDLE])]
    report = report_of({"join": [steady(1)] * 3}, base=base, arms=arms, reach=reach)
    assert [own.is_missed for own in report.reach] == [True, True]
    assert exit_status(report, 0.9) == 4
