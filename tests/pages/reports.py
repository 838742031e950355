"""These reports have enough in them to fill a page."""

import random

from pgbenchctl.engines.insert.steps.model import Colours, RoundTimeline, StepResult
from pgbenchctl.model.sample import Debt
from tests.rendering import render
from tests.synthetic import arm, report_on, run_of

GROUPS = {
    **dict.fromkeys(("hot-points", "point-query", "points-covered-pk", "random-points"), "point"),
    **dict.fromkeys(("range-covered-si", "range-notcovered-pk", "scan"), "range"),
    **dict.fromkeys(("update-index", "update-inlist", "update-zipf"), "write"),
}
VERSIONS = ("12.22", "13.23", "14.20", "15.15", "16.11", "17.7", "18.1", "19beta1")


def varied(names, versions=VERSIONS, rounds=8, within=None, **fields):
    """The later arms drift, hot-points is an outlier on the last two, and the last fails scan."""
    chance = random.Random(1)

    def rates(test, place):
        outlier = test == "hot-points" and place >= max(1, len(names) - 2)
        ratio = 2.47 if outlier else 1 + place * (len(test) % 5 - 2.5) / 150
        return [1000 * ratio * chance.gauss(1, 0.01) for _ in range(rounds)]

    def extra(test, name, _):
        counters = {"cpu_seconds": 0.03, "context_switches": 2000}
        failed = {"invalid": "ERROR: no"} if (test, name) == ("scan", names[-1]) else {}
        return {"counters": counters, "latency_ms": {"p50": 0.02, "max": 1.5}, **failed}

    arms = [arm(name, version=version) for name, version in zip(names, versions, strict=False)]
    by_test = {test: [rates(test, place) for place in range(len(names))] for test in GROUPS}
    return report_on(run_of(by_test, arms, GROUPS, extra, **fields), within=within)


def with_seconds(report, seconds, stall):
    """Make the first test a step of the Insert Benchmark, with one stall and one vacuum."""
    looks = range(seconds + 1)
    zeros = [0 for _ in looks]
    debt = Debt(
        second=list(looks),
        vacuuming=[stall < at <= stall + 60 for at in looks],
        autovacuums=[int(at > stall + 60) for at in looks],
        **dict.fromkeys(("checkpointing", "checkpoints", "wal_bytes"), zeros),
        **dict.fromkeys(("dead_rows", "table_bytes", "index_bytes"), zeros),
    )
    series = RoundTimeline(
        round=1,
        steady=[0, seconds - 1],
        per_second={"insert": [0 if at == stall else 1000 for at in range(seconds)]},
        slowest_seconds={"insert": [1.5 if at == stall else 0.002 for at in range(seconds)]},
        debt=debt,
        first_client=[],
    )
    for result in report.tests[0].results:
        result.details = StepResult(None, None, {}, [], [series], Colours())
    return report


def written(report, tmp_path):
    (path := tmp_path / "report.html").write_text(render(report, "html"))
    return path
