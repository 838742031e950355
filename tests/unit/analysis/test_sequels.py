"""An extended run carries the ratios of earlier ones, and never their rates."""

from dataclasses import replace

import pytest

from pgbenchctl.analysis.sequels import compare_with_earlier
from pgbenchctl.engines.registry import ANALYSES
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.schedule import Schedule
from tests.rendering import render, render_workbook
from tests.synthetic import FACTS, arm, exit_status, run_of, steady, warnings_of

BASE = arm("16", {"jit": "off"})


def extended(base=None, facts=FACTS, new_base=BASE):
    """The host is twice as fast in the second run, which also has one more test."""
    old = run_of({"x": [steady(1), steady(0.8)]}, [BASE, arm("17")], facts=FACTS)
    rates = {name: [steady(2), steady(2.2)] for name in "xy"}
    new = run_of(rates, [new_base, arm("18")], facts=facts, earlier=[old])
    return compare_with_earlier(replace(new, id="new"), ANALYSES, ComparisonOptions(base=base))


def test_all_versions_stand_together_each_against_the_base_of_its_own_rounds():
    report = extended()
    x, y = (row.results for row in report.tests)
    assert [own.arm for own in x] == ["16", "17", "18"]
    assert [own.ratio for own in x[1:]] == pytest.approx([0.8, 1.1])
    assert [own.verdict for own in x[1:]] == ["slower", "faster"]
    assert (x[1].value, y[1].ratio, y[1].verdict) == (None, None, "inconclusive")
    assert not {"host-changed", "base-changed"} & warnings_of(report).keys()
    assert exit_status(report, 0.9) == 0


@pytest.mark.parametrize("format_name", ["text", "markdown", "csv", "html", "junit", "published"])
def test_every_format_has_the_earlier_ratio(format_name):
    figure = "-20%" if format_name in ("text", "markdown", "html") else "0.8"
    assert figure in render(extended(), format_name)


def test_the_workbook_opens():
    assert render_workbook(extended()).startswith(b"PK")


def test_a_change_of_host_or_base_is_warned_of():
    report = extended(facts=replace(FACTS, cpu="EPYC"), new_base=arm("16", {"jit": "on"}))
    assert "EPYC" in warnings_of(report)["host-changed"]
    assert "jit" in warnings_of(report)["base-changed"]


def test_arms_that_never_met_are_not_compared():
    with pytest.raises(InputError, match="never measured beside"):
        extended(base="17")
    report = extended(base="18")
    assert [own.name for own in report.arms] == ["18", "16"]
    assert "17" in warnings_of(report)["not-carried"]


def test_other_work_is_warned_of_and_a_test_that_is_gone_is_not_gated():
    serial = {"schedule": Schedule.SERIAL}
    old = run_of({name: [steady(1)] * 2 for name in "xy"}, extra=lambda *_: serial)
    new = run_of({"x": [steady(1)] * 2}, [arm("A"), arm("C")], earlier=[old])
    report = compare_with_earlier(new, ANALYSES, ComparisonOptions())
    assert "x had another schedule" in warnings_of(report)["work-changed"]
    assert exit_status(report, 0.9) == 0
