"""Runs on several hosts."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from pgbenchctl.analysis import stats
from pgbenchctl.control.preparation import deal
from pgbenchctl.model.host import Conditions, Tuning
from pgbenchctl.model.run import Host, Start
from pgbenchctl.model.status import State, Status
from tests.rendering import render, summary_of
from tests.synthetic import (
    FACTS,
    SCHEDULE,
    exit_status,
    report_on,
    run_of,
    run_on_two_hosts,
    steady,
    warnings_of,
)


def pooled(first, second, **options):
    run = run_on_two_hosts({"t": [[1000] * 12, steady(first) + steady(second)]}, **options)
    return report_on(run)


@given(st.integers(1, 500), st.integers(1, 40))
def test_every_round_is_dealt_once_and_evenly(rounds, hosts):
    shares = deal(rounds, min(rounds, hosts))
    assert [number for share in shares for number in share] == list(range(1, rounds + 1))
    assert 1 <= min(map(len, shares)) >= max(map(len, shares)) - 1


def test_twins_are_pooled_and_each_is_shown():
    twin = {"memory_bytes": 31.9 * 2**30, "storage": replace(FACTS.storage, device="/dev/nvme0n1")}
    report = pooled(0.95, 0.95, facts=twin)
    result = report.tests[0].results[1]
    assert (len(report.rounds), result.verdict, report.warnings) == (12, "slower", [])
    for host in report.hosts:
        low, high = host.tests[0].results[1].interval
        assert low < result.interval[0] < 0.95 < result.interval[1] < high
    assert "12 rounds on a and b" in summary_of(report)
    assert "Host:       b, 6 rounds: Ryzen 7" in render(report, "text")


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"cpu": "Xeon"}, "CPU"),
        ({"memory_bytes": 16 * 2**30}, "memory"),
        ({"storage": replace(FACTS.storage, filesystem="ext4")}, "storage"),
    ],
)
def test_other_hardware_is_reported_apart_and_still_gates(facts, reason):
    report = pooled(1, 0.8, facts=facts)
    data = json.loads(render(report, "json"))
    ratios = [pool["tests"][0]["results"][1]["ratio"] for pool in (data, *data["other_pools"])]
    assert ratios == pytest.approx([1, 0.8], rel=1e-3)
    assert reason in warnings_of(report)["hosts-not-pooled"]
    assert "reported apart" in summary_of(report)
    assert not data["provisional"]
    assert exit_status(report, 0.95) == 1
    assert all("-20%" in render(report, name) for name in ("text", "markdown"))
    assert {row["hosts"] for row in csv.DictReader(io.StringIO(render(report, "csv")))} == {
        "a",
        "b",
    }


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [(0.975, 1.025, "inconclusive"), (0.9, 1.0, "inconclusive"), (0.9, 0.95, "slower")],
)
def test_where_hosts_disagree_only_what_holds_on_all_is_said(first, second, verdict):
    report = pooled(first, second)
    result = report.tests[0].results[1]
    assert result.verdict == report.groups[0].results[1].verdict == verdict
    assert result.withheld == (("hosts-disagree",) if verdict == "inconclusive" else ())
    assert result.interval[0] < first < second < result.interval[1]
    assert "hosts-disagree" in warnings_of(report)


def on_many(rates, hosts, keep=lambda sample: True):
    shares = deal(len(next(iter(rates.values()))[0]), hosts)
    names = {number: f"h{index}" for index, share in enumerate(shares) for number in share}
    run = run_of(rates, extra=lambda test, arm, number: {"host": names[number]})
    starts = [Start(FACTS, Conditions())]
    found = [Host(names[s[0]], s, run.arms, FACTS, SCHEDULE, run.status, starts) for s in shares]
    run = replace(run, hosts=found, samples=list(filter(keep, run.samples)))
    return report_on(run)


@pytest.mark.parametrize("hosts", [5, 7])
def test_a_host_with_too_few_rounds_for_an_interval_can_still_disagree(hosts):
    rates = steady(1) * 2
    assert "hosts-disagree" not in warnings_of(
        on_many({"t": [[1000] * 14, rates + rates[:2]]}, hosts)
    )
    report = on_many({"t": [[1000] * 14, [*rates, 950, 951]]}, hosts)
    assert report.tests[0].results[1].verdict == "inconclusive"
    assert exit_status(report, 0.97) == 4


def test_half_finished_rounds_of_several_hosts_make_no_interval():
    rates = {"t": [[1000] * 12, steady(0.9) * 2], "u": [[1000] * 12] * 2}
    report = on_many(rates, 3, lambda sample: sample.round in (1, 5, 9) and sample.test == "t")
    assert (report.rounds, report.tests[0].results[1].interval) == ([1], None)
    assert [host.rounds for host in report.hosts] == [[1], [], []]


@pytest.mark.parametrize("seed", range(5))
def test_two_hosts_are_compared_by_welchs_test(seed):
    rng = random.Random(seed)
    quiet, noisy = ([rng.gauss(0, sd) for _ in range(n)] for sd, n in ((0.01, 5), (0.04, 9)))
    found = stats.p_of_difference(*((stats.estimate(e).interval, len(e)) for e in (quiet, noisy)))
    assert found == pytest.approx(ttest_ind(quiet, noisy, equal_var=False).pvalue)


def test_a_host_that_was_lost_before_any_round_is_named():
    run = run_on_two_hosts({"t": [[1000] * 12, steady(0.9) * 2]})
    status = Status(State.UNREACHABLE, message="the connection was lost")
    lost = replace(run.hosts[0], facts=None, starts=[], status=status)
    samples = [sample for sample in run.samples if sample.host == "b"]
    run = replace(run, hosts=[lost, run.hosts[1]], samples=samples, status=status)
    report = report_on(run)
    assert warnings_of(report)["provisional"].endswith(
        "6 of 12 rounds. On a: the connection was lost."
    )
    assert "Host:       a, 0 rounds" in render(report, "text")


def test_the_state_of_a_host_is_warned_of():
    conditions = {"seconds": 10, "other_cpu_seconds": 8, "busy_rounds": [7, 8]}
    conditions |= {"thermal_throttlings": 3, "throttled_rounds": [9]}
    facts = {"kernel": "6.9", "tuning": Tuning(lost=["/proc/sys/vm/swappiness"])}
    said = warnings_of(pooled(1, 1, facts=facts, conditions=conditions))
    assert "b was busy with other work in 2 rounds" in said["host-busy"]
    assert "by heat in 1 round" in said["host-throttled"]
    assert "swappiness" in said["tuning-lost"]
    assert "differ in kernel" in said["hosts-differ"]


def test_a_hosts_name_stays_text_and_the_report_stays_narrow():
    report = pooled(1, 1, names=["=cmd|<b>", "bench-" + "x" * 50])
    assert max(map(len, render(report, "text").splitlines())) <= 72
    assert "<b>" not in render(report, "markdown").replace("\\<", "")
    assert ",=cmd" not in render(report, "csv")
