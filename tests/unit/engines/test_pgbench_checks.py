"""A script's verdicts are withheld where its samples cannot bear them."""

import re
from dataclasses import asdict, replace

import pytest

from pgbenchctl.analysis.gate import with_gate
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.sample import Answer, QueryPlan
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.schedule import TestQuota as NamedQuota
from tests.rendering import opening_of, render, summary_of
from tests.synthetic import SCHEDULE, arm, report_on, run_of, steady, warnings_of


def script_report(ratio=1, whole=None, statements=(), clients=1, arms=None, **schedule):
    """Report on a script. The functions in `whole` and `statements` give their samples' fields."""
    rates = [steady(1)] + [steady(ratio)[::-1]] * (len(arms) - 1 if arms else 1)
    run = run_of({"mine": rates}, arms)
    samples = []
    for sample in run.samples:
        sample.clients, place = clients, (sample.arm, sample.round)
        samples.append(replace(sample, **whole(*place)) if whole else sample)
        for number, fields in enumerate(statements, start=1):
            samples.append(
                replace(sample, **{"work": 1, "statement": f"#{number}"} | fields(*place))
            )
    options = replace(run.options, engine=EngineName.PGBENCH, suite="script", clients=[clients])
    run = replace(run, options=options, samples=samples, schedule=replace(SCHEDULE, **schedule))
    return report_on(run)


def judged(*arguments, **fields):
    report = script_report(*arguments, **fields)
    return [row.results[1] for row in report.tests], warnings_of(report)


def answering(ours, theirs):
    by_arm = {"A": theirs, "B": ours}
    return lambda name, _: {"answers": [Answer(rows, text, ()) for rows, text in by_arm[name]]}


@pytest.mark.parametrize(
    ("ours", "theirs", "differ"),
    [
        ([(5, "a")] * 3, [(5, "a")] * 3, False),
        ([(5, "b")] * 3, [(5, "a")] * 3, True),
        ([(1, "b"), (2, "c"), (1, "d")], [(5, "a")] * 3, True),
        ([(4, "d")] * 3, [(5, "a"), (5, "b"), (5, "c")], True),
        ([(5, "d")] * 3, [(5, "a"), (5, "b"), (5, "c")], False),
        ([(5, "b"), (5, "a"), (5, "b")], [(5, "a")] * 3, False),
        ([(5, "b")], [(5, "a")], False),
    ],
)
def test_only_what_is_repeatable_on_the_base_is_flagged(ours, theirs, differ):
    results, warnings = judged(2, statements=[answering(ours, theirs)])
    assert ("results-differ" in warnings) == differ
    for result in results:
        expected = ("failed", ("results-differ",)) if differ else ("faster", ())
        assert (result.verdict, result.withheld) == expected
        assert result.ratio == pytest.approx(2)


@pytest.mark.parametrize(
    ("form", "shown"),
    [("text", ["+100%"]), ("markdown", ["+100%"]), ("html", ["+100% &#10007;", ">2.000</text>"])],
)
def test_the_ratio_of_other_results_is_still_shown(form, shown):
    def statement(name, _):
        return {"answers": [Answer(5, name, ())] * 3}

    report = script_report(2, statements=[statement], arms=[arm(name) for name in "ABC"])
    for text in shown:
        assert text in render(report, form)


def test_a_resume_does_not_forget_the_difference():
    def statement(name, number):
        return {"answers": [Answer(5, name, ())] * (1 if number == 6 else 3)}

    assert judged(2, statements=[statement])[0][0].verdict == "failed"


@pytest.mark.parametrize(("shape", "verdict"), [("Sort", "failed"), ("Index Scan", "faster")])
def test_another_plan_may_break_ties_in_another_way(shape, verdict):
    def statement(name, _):
        plan = QueryPlan(shape if name == "B" else "Sort", generic=False)
        return {"answers": [Answer(5, name, (), may_tie=True)] * 3, "plans": {"#1": plan}}

    assert judged(2, statements=[statement])[0][0].verdict == verdict


@pytest.mark.parametrize(("seconds", "verdict"), [(0.001, "inconclusive"), (0.007, "faster")])
def test_clients_that_waited_in_an_earlier_release_get_no_verdict(seconds, verdict):
    results, _ = judged(1.1, statements=[lambda *_: {"seconds": seconds}], clients=8)
    assert results[0].verdict == verdict


@pytest.mark.parametrize(("rows", "verdict"), [(1030, "faster"), (500, "failed")])
def test_arms_with_different_data_are_compared_by_rough_counts(rows, verdict):
    statement = answering([(rows, "b")] * 3, [(1000, "a")] * 3)
    checksums = {"A": {"t": "1"}, "B": {"t": "2"}}
    results, _ = judged(2, statements=[statement], table_checksums=checksums)
    assert results[0].verdict == verdict


@pytest.mark.parametrize(
    ("at_work", "verdict", "warned"),
    [((7.9, 7.7), "faster", False), ((2.1, 7.9), "inconclusive", True), ((6, 6), "faster", True)],
)
def test_the_rate_times_the_latency_must_be_the_clients(at_work, verdict, warned):
    def whole(name, number):
        seconds = (1 + number / 1000) / (1 + (name == "B"))
        return {"seconds": seconds, "counters": {"latency_seconds": seconds * at_work[name == "B"]}}

    (result,), warnings = judged(whole=whole, clients=8)
    assert (result.verdict, "clients-waited" in warnings) == (verdict, warned)


@pytest.mark.parametrize(("seconds", "verdict"), [(0.5, "inconclusive"), (0.001, "equivalent")])
def test_a_costly_statement_that_some_rounds_missed_takes_the_verdict(seconds, verdict):
    def rare(_, number):
        return {"seconds": seconds * (number % 2) or None, "counters": {"executions": number % 2}}

    results, warnings = judged(statements=[rare])
    assert (results[0].verdict, "statement-skipped" in warnings) == (verdict, True)


@pytest.mark.parametrize(
    ("neighbour", "own", "withheld"),
    [(3, 1.03, ("neighbour-changed",)), (3, 1.1, ()), (1.2, 1.03, ())],
)
def test_a_small_change_beside_a_large_one_has_no_verdict(neighbour, own, withheld):
    def taking(factor):
        return lambda name, n: {"seconds": 0.1 * (factor + n / 1000 if name == "B" else 1)}

    (_, large, small), _ = judged(statements=[taking(neighbour), taking(own)])
    assert (large.verdict, small.withheld) == ("slower", withheld)
    assert small.verdict == ("inconclusive" if withheld else "slower")


@pytest.mark.parametrize(("custom_plans", "warned"), [(0, False), (60, True)])
def test_a_plan_that_was_not_timed_is_said_so(custom_plans, warned):
    fields = {
        "plans": {"#1": QueryPlan("Seq Scan", generic=True)},
        "counters": {"executions": 100, "custom_plans": custom_plans},
    }
    assert ("plan-not-timed" in judged(statements=[lambda *_: fields])[1]) == warned


@pytest.mark.parametrize(("stopped_after", "verdict"), [(None, "faster"), (0.002, "inconclusive")])
def test_a_stopped_backend_that_read_from_disk_has_no_verdict(stopped_after, verdict):
    quota = NamedQuota(test="mine", clients=1, **asdict(Quota(1, 1, True, stopped_after)))
    reading = {"counters": {"disk_read_bytes": 2**25}}
    (result,), _ = judged(2, lambda *_: reading, quotas=[quota])
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("limits", "launched", "verdict"),
    [
        ("02", (None, 0), "inconclusive"),
        ("02", (None, 2), "equivalent"),
        ("48", (2, 2), "inconclusive"),
        ("24", (2, 4), "equivalent"),
    ],
)
def test_parallel_query_counts_only_if_workers_were_launched(limits, launched, verdict):
    def whole(name, _):
        workers = launched[name == "B"]
        shape = "Seq Scan" if workers is None else "Gather (Seq Scan)"
        return {"plans": {"#1": QueryPlan(shape, generic=False, workers=workers)}}

    arms = [
        arm(name, {"max_parallel_workers_per_gather": limit})
        for name, limit in zip("AB", limits, strict=True)
    ]
    (result,), _ = judged(whole=whole, arms=arms)
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("times", "named"),
    [([2], ["mine"]), ([1.5, 1, 3], ["mine", "mine #3", "mine #1"])],
)
def test_a_script_counts_once_and_its_slower_statements_are_named(times, named):
    def taking(factor):
        return lambda name, number: {"seconds": (factor if name == "B" else 1) + number / 1e4}

    report = script_report(0.5, statements=list(map(taking, times)))
    assert re.findall(r"(mine(?: #\d)?) by", opening_of(render(report, "text"))["Slower"]) == named
    assert summary_of(report).endswith("is 50% slower in mine.")
    summary = summary_of(with_gate(report, 0.95))
    assert summary.endswith("the gate failed: mine lost more than the 5% allowed.")


def test_a_small_change_in_a_statement_is_not_lost_beside_its_script():
    def statement(name, number):
        return {"seconds": (1.015 if name == "B" else 1) + number / 1e4}

    lines = opening_of(render(script_report(statements=[statement]), "text"))
    assert lines["Small"] == "mine #1 is 1.5% slower"
