"""What the analysis and the reports make of chosen samples of queries."""

import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from pgbenchctl.engines.queries.driver.privacy import error_to_show
from pgbenchctl.engines.queries.report import QueryReport
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.sample import Answer, Omission, QueryPlan
from pgbenchctl.model.suite.base import ending_of
from pgbenchctl.model.suite.queries import Call, QueryStatement, QuerySuite, QueryTest
from pgbenchctl.model.suite.setups import SetupData
from pgbenchctl.report.document import Chart, Medium
from pgbenchctl.report.engine import Context
from pgbenchctl.report.sections import curves
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.suites.queries.nodes import missing_nodes
from tests.rendering import render, render_workbook, summary_of
from tests.synthetic import SCHEDULE, arm, exit_status, report_on, run_of, steady, warnings_of

SAME = [steady(1), steady(1)[::-1]]
NO_FIGURES = {"work": None, "seconds": None}


def query(name, point=None, **fields):
    fields = {"group": "queries", "writes": False, "protocol": "simple", **fields}
    statements = (QueryStatement("SELECT ?"),)
    name += ending_of(point or {})
    return QueryTest(name=name, statements=statements, point=point or {}, **fields)


def report_of(tests, extra=lambda *_: {}, arms=None, **fields):
    """`tests` has each arm's rates by the test."""
    data = SetupData(bytes=1, scale=None, inputs=())
    suite = QuerySuite(name="s", groups={}, tests=tuple(tests), dataset=data, variables={})
    groups = {test.name: test.group for test in tests}
    run = run_of(
        {test.name: tests[test] for test in tests}, arms, groups, extra, suite=suite, **fields
    )
    infos = [
        replace(info, unit=test.unit, axes=test.point or None, weight=test.weight)
        for info, test in zip(run.tests, tests, strict=True)
    ]
    options = replace(run.options, engine=EngineName.QUERIES)
    return report_on(replace(run, tests=infos, options=options))


def verdicts(report):
    return {row.name: row.results[1].verdict for row in report.rows()}


def answering(rows):
    return {"answers": [Answer(rows, "0", ())] * 2, "counters": {"rows": rows}}


def test_a_workload_is_judged_by_its_total_time_and_sorted_by_impact():
    # On the base the three take 10, 30 and 60 ms, and on the arm 5, 30 and 120.
    report = report_of(
        {
            query("gains", weight=10): [steady(1), steady(2)],
            query("stays", weight=3): [steady(0.1), steady(0.1)],
            query("loses", weight=600): [steady(10), steady(5)],
        }
    )
    document = json.loads(render(report, "json"))
    impacts = {test["name"]: test["results"][1]["impact"] for test in document["tests"]}
    assert list(impacts) == ["loses", "stays", "gains"]
    assert list(impacts.values()) == pytest.approx([-0.6, 0, 0.05])
    whole = document["groups"][-1]
    assert (whole["name"], whole["results"][1]["verdict"]) == ("workload", "slower")
    assert whole["results"][1]["ratio"] == pytest.approx(100 / 155)
    assert "the whole workload is 55% slower" in summary_of(report)
    # A time that rises is slower, and so is the total that it adds to.
    rows = [line.split() for line in render(report, "text").splitlines()]
    assert ["loses", "0.100", "0.200", "+100%", "+100..+100%", "+60%", "slower", "<<<<"] in rows
    assert ["gains", "1.00", "0.500", "-50%", "-50.0..-50.0%", "-5.0%", "faster", "<<<<"] in rows
    assert list(csv.DictReader(io.StringIO(render(report, "csv"))))[1]["impact"] == "-0.6"
    assert render_workbook(report)


def test_what_befalls_one_query_costs_only_its_own_row():
    def extra(test, name, _):
        if name == "A":
            return answering(5)
        return {"broken": {"invalid": "no such function"}, "wrong": answering(4)}.get(
            test, answering(5)
        )

    names = ("fine", "broken", "wrong", "good")
    report = report_of({query(name, weight=1): SAME for name in names}, extra)
    assert verdicts(report) == {
        **dict.fromkeys(("fine", "good", "queries"), "equivalent"),
        **dict.fromkeys(("broken", "wrong"), "failed"),
        "workload": "inconclusive",
    }
    assert (
        "broken and wrong, with 50.0% of its executions" in warnings_of(report)["workload-partial"]
    )
    lines = render(report, "text").splitlines()
    assert max(map(len, lines)) <= 72
    endings = {line.split()[0]: line.split()[-2:] for line in lines if line.startswith(names)}
    assert (endings["broken"], endings["wrong"]) == (["now", "fails"], ["other", "result"])
    assert "Mismatch:   the results differ in wrong" in lines


@pytest.mark.parametrize(("rounds", "verdict"), [({2}, "equivalent"), ({2, 5}, "failed")])
def test_other_counts_of_rows_in_the_timed_part_fail_a_query_if_they_recur(rounds, verdict):
    def extra(_, name, number):
        return answering(5) | {"counters": {"rows": 9 + (name == "B" and number in rounds)}}

    assert verdicts(report_of({query("a"): SAME}, extra))["a"] == verdict


@pytest.mark.parametrize(
    ("nodes", "checksums", "verdict"),
    [
        (("Index Scan", "Index Scan"), ("1/2", "1/2"), "failed"),
        (("Index Scan", "Seq Scan"), ("1/2", "1/2"), "equivalent"),
        (("Sort", "Sort"), ("1/2", "1/2"), "equivalent"),
        (("Seq Scan", "Seq Scan"), ("1/2", "1/3"), "equivalent"),
    ],
)
def test_a_choice_of_rows_is_compared_where_both_arms_must_choose_alike(nodes, checksums, verdict):
    def extra(_, name, __):
        answer = Answer(1, "0", (), strict=Answer(1, name, ()))
        return planned(nodes["AB".index(name)]) | {"answers": [answer] * 2}

    by_arm = {name: {"t": checksum} for name, checksum in zip("AB", checksums, strict=True)}
    report = report_of(
        {query("a"): SAME}, extra, schedule=replace(SCHEDULE, table_checksums=by_arm)
    )
    assert verdicts(report)["a"] == verdict
    assert ("results-unchecked" in warnings_of(report)) == (verdict == "equivalent")
    assert "data-differs" not in warnings_of(report)


def test_a_query_on_a_dump_without_rows_is_not_equivalent():
    schedule = replace(SCHEDULE, table_checksums={"A": {"t": ""}, "B": {"t": ""}})
    nodes = {"reads": "Seq Scan on t", "computes": "Result"}
    tests = {query(name): SAME for name in nodes}
    report = report_of(tests, lambda test, *_: planned(nodes[test]), schedule=schedule)
    assert [row.results[1].withheld for row in report.tests] == [("tables-empty",), ()]


def test_an_absent_test_has_not_failed_and_holds_no_gate_up():
    def extra(test, name, _):
        return {**NO_FIGURES, "omission": Omission.ABSENT} if (test, name) == ("new", "A") else {}

    report = report_of({query("old"): SAME, query("new", since=18): SAME}, extra)
    assert verdicts(report) == {"old": "equivalent", "new": "inconclusive", "queries": "equivalent"}
    assert report.tests[1].results[1].withheld == ("test-absent",)
    assert "not measured in 1" in summary_of(report)
    assert exit_status(report, 0.9) == 0


def planned(node, rows=1):
    return {"plans": {"#1": QueryPlan(node, False, nodes=(node,))}, "counters": {"rows": rows}}


@pytest.mark.parametrize(
    ("fields", "figures", "code"),
    [
        ({"expected_nodes": ("Hash Join",)}, planned("Nested Loop"), "plan-unexpected"),
        ({"writes": True}, planned("Delete on t", rows=0), "rows-ran-out"),
        ({"is_cold": True}, {"counters": {"warm_executions": 1}}, "cache-not-cold"),
        ({"settings": {"my.switch": "on"}}, {}, "not-exercised"),
        ({}, {**NO_FIGURES, "omission": Omission.NOT_TIMED, **planned("Result")}, "not-timed"),
    ],
)
def test_a_query_that_did_not_do_its_work_is_not_equivalent(fields, figures, code):
    arms = [arm("A", {"my.switch": "off"}), arm("B", {"my.switch": "on"})]
    tests = {query("odd", **fields): SAME, query("usual"): SAME}
    report = report_of(tests, lambda test, *_: figures if test == "odd" else {}, arms)
    assert [row.results[1].withheld for row in report.tests] == [(code,), ()]
    assert [row.results[1].verdict for row in report.tests] == ["inconclusive", "equivalent"]


@pytest.mark.parametrize(
    ("node", "names", "other_names"),
    [
        ("Parallel Hash Join (Left)", ("hash join", "Parallel Hash Left Join"), ("Hash",)),
        ("Nested Loop (Anti)", ("Nested Loop", "Nested Loop Anti Join"), ("Merge Join",)),
        ("Hashed Aggregate", ("HashAggregate", "Aggregate"), ("GroupAggregate",)),
        ("Bitmap Index Scan using i", ("Bitmap Index Scan using i",), ("Index Scan",)),
        ("Incremental Sort", ("Incremental Sort",), ("Sort",)),
    ],
)
def test_a_node_is_expected_by_the_name_that_explain_prints(node, names, other_names):
    assert missing_nodes([*names, *other_names], [node]) == list(other_names)


@pytest.mark.parametrize(
    ("message", "code", "shown"),
    [
        ('bad input for type integer: "a "b" c"', "22P02", 'bad input for type integer: "?"'),
        ("date field value out of range: 1999-13", "22008", "date field value out of range: ?-?"),
        ('column "gone" does not exist', "42703", 'column "gone" does not exist'),
        ('role "joe" does not exist', "42704", 'role "?" does not exist'),
    ],
)
def test_an_error_shows_no_logged_value(message, code, shown):
    error = SqlError(message)
    error.code = code
    test = query("a", is_logged=True, calls=(Call(("1999", "13"), "SELECT $1, $2, 'Joe'"),))
    assert error_to_show(test, error) == shown
    assert error_to_show(query("a"), error) == message


def drawn(report):
    blocks = curves.section(Context(report, QueryReport(), Medium.PAGE))
    charts = [block for block in blocks if isinstance(block, Chart)]
    return [" ".join(ElementTree.fromstring(chart.svg).itertext()) for chart in charts]


def test_a_numeric_axis_is_a_curve_in_rising_order_for_each_value_of_another():
    tests = {
        query("a", {"mem": size, "protocol": protocol}): [steady(1), steady(ratio)]
        for size, ratio in (("4MB", 0.5), ("64kB", 2))
        for protocol in ("simple", "prepared")
    }
    report = report_of(tests)
    simple, prepared = drawn(report)
    assert simple.startswith("a_protocol=simple by mem")
    assert prepared.startswith("a_protocol=prepared by mem")
    assert "64kB 4MB mem" in simple
    rows = [line.split() for line in render(report, "text").splitlines()]
    assert ["4MB", "1.00", "2.00", "+100%", "+100..+100%", "slower", "<<<<"] in rows


def test_two_numeric_axes_are_a_heat_map_that_owns_up_to_a_failure():
    tests = {
        query("a", {"x": x, "y": y}): [steady(1), steady(int(x) / int(y))]
        for x in ("1", "4")
        for y in ("2", "8")
    }
    failing = "a_x=4_y=8", "B"
    report = report_of(tests, lambda *own: {"invalid": "no"} if own[:2] == failing else {})
    (chart,) = drawn(report)
    assert "1 ▼ 0.500 0.500..0.500 ▼ 0.125 0.125..0.125 4 ▲ 2.000 2.000..2.000 ✗" in chart
    assert "4 -50% faster now fails" in " ".join(render(report, "text").split())
