"""Configs that differ in what the servers never got."""

import pytest

from pgbenchctl.model.plan import LEFT_OUT
from tests.synthetic import arm, report_on, run_of, steady


@pytest.mark.parametrize(
    ("marks", "geqo", "verdict"),
    [
        (("app.mode#1", "app.mode#1"), "on", "equivalent"),
        (("app.mode#1", "app.mode#2"), "on", "inconclusive"),
        (("", "archive_mode#2"), "off", "inconclusive"),
        (("port#1", "port#2"), "on", "inconclusive"),
        (("port#1", "port#2"), "off", "equivalent"),
    ],
)
def test_they_are_not_called_equivalent(marks, geqo, verdict):
    arms = [
        arm(name, {"geqo": value}, requested={"geqo": value, LEFT_OUT: mark})
        for name, value, mark in zip("AB", ("on", geqo), marks, strict=True)
    ]
    report = report_on(run_of({"scan": [steady(1), steady(1)]}, arms=arms))
    assert report.tests[0].results[1].verdict == verdict
