"""The pilot decides from what it saw whether a backend may be stopped, and how long a test is."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from pgbenchctl.model.schedule import Schedule, ScheduleChoice
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host.capacity import Footprint
from pgbenchctl.runner.sizing.pilot import Pilot
from tests.experiments import experiment, plan_of
from tests.synthetic import SCHEDULE


def quota_after(settings=(), counters=(), statements=(), test="scan", schedules=SCHEDULE):
    """Return the quota of a test of one second, whose events took 0.1 s each in the pilot."""
    plan = plan_of(experiment("18.4", "18.4", f"--tests={test}", "--rows=1000", "--seconds=1"))

    def measure(test, clients, quota, seed):
        found = {"wal_bytes": 0, **dict(counters)}
        return {"arm": Measurement(1, quota.events / 10, found, statements=dict(statements))}

    stage = SimpleNamespace(cases=lambda: [(plan.tests[0], 1)], measure=measure)
    bench = SimpleNamespace(
        footprints=[Footprint(plan.arms[0], 2**30, 2**30, "off", dict(settings))],
        plan=plan,
        schedules=schedules,
        turns=lambda _: [None],
        stages=lambda _: [stage],
    )
    driver = SimpleNamespace(
        most_events=lambda *_: None,
        fewest_events=lambda *_: 5,
        may_suspend=lambda test: not test.writes,
    )
    pilot = Pilot(bench, driver)
    pilot.run()
    return pilot.quotas()[test, 1]


@pytest.mark.parametrize(
    ("settings", "counters", "is_stopped"),
    [
        ({"io_method": "sync"}, {"buffer_reads": 5000}, True),
        ({"io_method": "io_uring"}, {"buffer_reads": 3}, True),
        ({"io_method": "io_uring"}, {"buffer_reads": 5000}, False),
        ({"io_method": "worker"}, {"buffer_reads": 5000}, False),
        ({"io_method": "sync", "debug_io_direct": "data"}, {}, False),
        ({}, {"disk_read_bytes": 2**25}, False),
    ],
)
def test_a_backend_is_not_stopped_if_its_reads_would_go_on(settings, counters, is_stopped):
    assert bool(quota_after(settings, counters).suspend_after_seconds) == is_stopped


@pytest.mark.parametrize(("seconds", "events"), [(0.3, 30), (0.001, 10)])
def test_a_rare_statement_that_takes_time_makes_the_test_longer(seconds, events):
    rare = Measurement(1, seconds, {"executions": 1})
    assert quota_after(statements={"#2": rare}).events == events


@pytest.mark.parametrize(
    ("test", "commit", "is_pinned"),
    [("update-index", "on", False), ("update-index", "off", True), ("point-query", "on", True)],
)
def test_a_client_whose_commits_wait_is_placed_as_plain_pgbench_is(test, commit, is_pinned):
    serial = replace(SCHEDULE, writes=ScheduleChoice(Schedule.SERIAL, ""))
    quota = quota_after({"synchronous_commit": commit}, test=test, schedules=serial)
    assert quota.pinned == is_pinned
