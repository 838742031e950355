"""The Insert Benchmark's colours, SLA and stability."""

import random
from dataclasses import replace

import pytest

from pgbenchctl.engines.insert.steps import colours, stability
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.sample import Debt, StepDetails, Timeline
from pgbenchctl.model.schedule import Schedule
from tests.rendering import render
from tests.synthetic import FACTS, report_on, run_of, steady, warnings_of


def sawtooth(rng, noise, teeth=4, length=30):
    return [
        (34_000 - 24_000 * (second % length) / length) * rng.gauss(1, noise)
        for second in range(teeth * length)
    ]


def report_with(rates, background=(1000, 1000), per_second=tuple(range(100, 0, -1)), **counters):
    def extra(test, arm, number):
        seconds, flat = len(per_second), [0, 0]
        debt = dict.fromkeys(("table_bytes", "index_bytes", "wal_bytes", "checkpoints"), flat)
        debt |= {"vacuuming": flat, "checkpointing": flat, "autovacuums": [0, 1], "second": [0, 30]}
        return {
            "schedule": Schedule.SERIAL,
            "counters": {"insert_operations": 500, "backend_read_bytes": 1, **counters},
            "details": StepDetails(
                histograms={"query": [10**6, 1, *[0] * 8]},
                background_rate=background[arm == "B"],
                target_rate=1000,
            ),
            "timeline": Timeline(
                per_second={"query": list(per_second)},
                slowest_seconds={"query": [0.25] * seconds},
                first_client=list(per_second),
                steady=[0, seconds],
                debt=Debt(**debt, dead_rows=[200_000 * (arm == "B"), 0]),
            ),
        }

    run = run_of({"q1000.1": rates}, extra=extra, facts=replace(FACTS, cpus=4))
    options = replace(
        run.options, engine=EngineName.INSERT, suite="insert2023", churn_rows=100, seconds=1
    )
    return report_on(replace(run, options=options))


@pytest.mark.parametrize(
    ("values", "passed", "expected"),
    [
        ([100, 90, 50, 62, 75], [True] * 5, ["green", "green", "red", "red", None]),
        ([100, 81], [True] * 2, ["green", None]),
        ([200, 100, 90, None], [False, True, True, True], ["grey", "green", None, None]),
        ([100, 10], [True, False], ["green", "red"]),
    ],
)
def test_absolute_colours(values, passed, expected):
    assert colours.absolute(values, passed) == expected


def test_relative_colours_go_by_the_rounded_ratio():
    found = list(map(colours.relative, (1.054, 1.056, 0.946, 0.944, None)))
    assert found == [None, "blue", None, "yellow", None]


def test_the_published_metrics():
    hardware = {"cpu_seconds": 2, "device_reads": 250, "device_written_bytes": 1024_000}
    report = report_with([[1000] * 6] * 2, **hardware, device_read_seconds=0.3, device_read_bytes=1)
    result = report.tests[0].results[0]
    names = ("ips", "qps", "cpups", "cpupq", "rpq", "wkbpi", "wpi", "p50", "p99", "maxop")
    assert [result.metrics[name] for name in names] == [
        500,
        1000,
        50,
        2000,
        0.25,
        2,
        None,
        51,
        2,
        0.25,
    ]
    assert result.details.io == "IO-bound"
    assert "nonzero" in render(report, "text")
    assert "q1000.1 with 200,000 dead rows against 0" in warnings_of(report)["debt-differs"]
    short = report_with([[1000] * 6] * 2, per_second=[5] * 9)
    assert short.tests[0].results[0].metrics["p50"] is None


@pytest.mark.parametrize(
    ("ratio", "background", "verdict"),
    [
        (1.2, (1000, 950), "faster"),
        (1.2, (1000, 949), "inconclusive"),
        (0.8, (1000, 949), "slower"),
        (0.8, (949, 1000), "inconclusive"),
        (0.8, (900, 900), "inconclusive"),
    ],
)
def test_an_arm_that_falls_behind_cannot_win(ratio, background, verdict):
    report = report_with([[1000] * 6, steady(ratio)], background)
    assert report.tests[0].results[1].verdict == report.groups[0].results[1].verdict == verdict
    withheld = ("sla-failed",) if verdict == "inconclusive" else ()
    assert report.tests[0].results[1].withheld == withheld
    assert ("sla-failed" in warnings_of(report)) == (min(background) < 950)
    assert (f"{min(background):.1f}!" in render(report, "text")) == (min(background) < 950)


@pytest.mark.parametrize("noise", [0, 0.05, 0.1])
def test_each_fade_and_jump_is_found(noise):
    for seed in range(20):
        found = stability.cycles(sawtooth(random.Random(seed), noise))
        assert [cycle.jump_at for cycle in found] == pytest.approx([30, 60, 90], abs=1)


def test_a_slow_fade_is_found_under_the_published_noise():
    found = []
    for rng in map(random.Random, range(10)):
        rates = [(1 - 0.6 * (n % 300) / 300) * rng.uniform(10_000, 34_000) for n in range(1200)]
        found.append([round(cycle.jump_at / 300) for cycle in stability.cycles(rates)])
        assert len(stability.cycles([rng.uniform(10_000, 34_000) for _ in range(1200)])) <= 1
    assert found.count([1, 2, 3]) >= 8


def test_reads_for_autovacuum_do_not_make_a_step_io_bound():
    report = report_with([[1000] * 6] * 2, device_read_seconds=0.9, device_read_bytes=1000)
    assert report.tests[0].results[0].details.io == "cached"


def test_noise_and_stalls_are_seldom_taken_for_it():
    rng = random.Random(1)
    runs = [[rng.gauss(1, 0.15) * (rng.random() > 0.02) for _ in range(120)] for _ in range(200)]
    assert sum(bool(stability.cycles(run)) for run in runs) <= 10
    assert not stability.cycles([100] * 30 + [0] * 4 + [100] * 30)


def test_a_jump_is_set_beside_the_vacuums():
    report = report_with([[1000] * 6] * 2, per_second=sawtooth(random.Random(0), 0))
    assert "18 times" in warnings_of(report)["fade-and-jump"]
    assert "near 6 of those jumps" in warnings_of(report)["fade-and-jump"]
