"""When a wait counts as a hang. An activity with no server stands for one that never answers."""

import time

import pytest

from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.watching.watchdog import Watchdog
from tests.experiments import experiment, plan_of


@pytest.mark.parametrize(
    ("budget", "test", "earlier", "began", "waited", "outcome"),
    [
        ("30s", None, None, 2, 30, "hung"),
        # A healthy run may overrun a small budget.
        ("30s", None, None, 60, 15, "shown"),
        ("30s", None, 40, 45, 60, "quiet"),
        ("30s", "point-query", None, 2, 300, "shown"),
        ("30s", "point-query", 1, 10, 30, "hung"),
        ("20m", None, None, 2, 900, "shown"),
        ("20m", None, None, 2, 1200, "hung"),
        (None, None, None, 2, 9000, "shown"),
    ],
)
def test_only_a_long_wait_past_the_budget_ends_a_run(
    tmp_path, monkeypatch, budget, test, earlier, began, waited, outcome
):
    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    plan = plan_of(experiment("18.4", *([f"--budget={budget}"] if budget else [])))
    journal = Journal(tmp_path)
    journal.show_step("step")
    watchdog = Watchdog(plan, journal, {"load.sql": ""})
    if earlier:
        with journal.board.posted(test, 1, {}):
            now = earlier
    now = began
    with journal.board.posted(test, 1, {}):
        now += waited
        error, step = watchdog.look(), journal.status().step
    subject = f"the test {test}" if test else "the setup load.sql"
    assert bool(error) == (outcome == "hung")
    assert not error or f"{subject} has hung for {waited} s" in error.message
    assert (f"step; {subject} has run for {waited} s" in step) == (outcome == "shown")
    assert watchdog.look() is None and journal.status().step == "step"
