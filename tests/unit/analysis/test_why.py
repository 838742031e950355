"""What else changed along with a test."""

import csv
import io
import json
import random

import pytest

from pgbenchctl.analysis.model.result import Evidence
from pgbenchctl.analysis.why import arms, plans
from pgbenchctl.model.sample import QueryPlan
from pgbenchctl.runner.cluster import query_plans
from tests.rendering import render
from tests.synthetic import arm, report_of, steady, warnings_of


def told(report, kind=None, test=0):
    return [
        observation.text
        for observation in report.tests[test].results[1].why
        if kind in (None, observation.kind)
    ]


def node(kind, *inputs, **fields):
    fields = {name.replace("_", " "): value for name, value in fields.items()}
    return {"Node Type": kind, **fields, "Plans": list(inputs)}


def change(old, new):
    def evidence(root):
        return Evidence(plans={"q": [query_plans.summary({"Plan": root}, prepared=True)]})

    return [observation.text for observation in plans.plan_changes(evidence(new), evidence(old))]


BY_KEY = node("Index Scan", Index_Name="t_pkey")
A, B = (node("Seq Scan", Relation_Name=name) for name in "ab")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            node("Sort", BY_KEY),
            node("Sort", node("Index Only Scan", Index_Name="t_pkey")),
            "Index Scan -> Index Only Scan",
        ),
        (node("Sort", BY_KEY), BY_KEY, "Sort removed"),
        (BY_KEY, A, "Index Scan using t_pkey -> Seq Scan on a"),
        (
            node("Nested Loop", A, B),
            node("Nested Loop", B, A),
            "Nested Loop > Seq Scan on a > Seq Scan on b -> "
            "Nested Loop > Seq Scan on b > Seq Scan on a",
        ),
        ({**A, "Filter": "(x = $1)"}, A, "a generic plan -> planned each time"),
    ],
)
def test_a_plan_change_names_only_what_changed(old, new, expected):
    assert change(old, new) == [f"Plan: {expected}."]


def test_costs_and_the_format_of_explain_are_no_change():
    def subquery(name):
        return node("Result", Subplan_Name=name)

    old = node("Seq Scan", subquery("InitPlan 1 (returns $0)"), Filter="(x = $0)", Total_Cost=1)
    new = node("Seq Scan", subquery("InitPlan 1"), Filter="(x = (InitPlan 1).col1)", Disabled=False)
    assert change(old, new) == []


def test_a_subquery_can_return_the_number_of_a_parameter():
    inner = node("Limit", {**BY_KEY, "Index Cond": "(k = $1)"})
    old = node("Result", {**inner, "Subplan Name": "InitPlan 2 (returns $1)"}, Output=["$1"])
    assert change(old, node("Result", {**inner, "Subplan Name": "InitPlan 2"})) == []


def test_a_run_of_an_earlier_release_has_only_shapes():
    old = Evidence(plans={"q": [QueryPlan("Unique (Sort (Seq Scan))", True, False)]})
    same = QueryPlan("Unique (Sort (Seq Scan))", True, False, ("Unique", "Sort", "Seq Scan on a"))
    hashed = QueryPlan("Hashed Aggregate (Seq Scan)", True, False)
    assert not list(plans.plan_changes(Evidence(plans={"q": [same]}), old))
    (found,) = plans.plan_changes(Evidence(plans={"q": [hashed]}), old)
    assert found.text == "Plan: Unique > Sort -> Hashed Aggregate."


def statement_times(ms_on_b):
    def extra(test, name, number):
        ms = dict.fromkeys(ms_on_b, 100) if name == "A" else ms_on_b
        wobble = random.Random(f"{name}{number}")
        seconds = {label: time * wobble.gauss(1, 0.005) / 10 for label, time in ms.items()}
        return {"statement_seconds": seconds, "counters": {"events": 100}}

    return extra


def test_a_gain_in_two_sorts_does_not_hide_a_loss_in_two_scans():
    ms = {"point": 100, "range": 120, "sum": 110, "order": 85, "distinct": 85}
    report = report_of({"read-only": [steady(1), steady(1)]}, extra=statement_times(ms))
    result = report.tests[0].results[1]
    assert result.verdict == "equivalent"
    moved = {
        observation.statement: observation.text
        for observation in result.why
        if observation.statement
    }
    assert next(iter(moved)) == "range"
    assert {label for label, text in moved.items() if "ms more" in text} == {"range", "sum"}
    assert {label for label, text in moved.items() if "ms less" in text} == {"order", "distinct"}
    assert "+20%" in moved["range"]
    assert told(report, "offset")


def test_a_test_that_stayed_gets_no_observations():
    ms = {"point": 100, "range": 100}
    report = report_of({"read-only": [steady(1), steady(1)]}, extra=statement_times(ms))
    assert not told(report)
    assert "What else" not in render(report, "text")


def with_costs(test, name, number):
    noise = random.Random(f"{name}{number}")
    counters = {
        "server_cpu_seconds": 0.8 * noise.gauss(1, 0.003) * (1.25 if name == "B" else 1),
        "temp_bytes": 5e6 * (name == "B"),
        "buffer_hits": 4000,
        # Far apart in the mean, but only by chance.
        "device_written_bytes": 1e9 * noise.lognormvariate(0, 1),
        # Many times as much, but next to nothing.
        "wal_bytes": 2000 if name == "B" else 100,
    }
    return {"counters": counters}


def test_only_costs_that_moved_beyond_their_noise_are_told():
    cpu, temp = told(report_of({"t": [steady(1), steady(0.8)]}, extra=with_costs))
    assert cpu.startswith("Server CPU") and "+25%" in cpu
    assert temp == "Temporary files: 0 -> 5,000 bytes per operation."


def test_nothing_is_claimed_of_what_was_not_recorded():
    same = [arm(name, {"work_mem": "4MB"}) for name in "AB"]
    report = report_of(
        {"t": [steady(1), steady(0.8)]},
        extra=lambda *_: {"counters": {"server_cpu_seconds": 0.5}},
        arms=same,
    )
    assert told(report) == [
        "Nothing else was seen to differ in CPU, settings, build and locale. "
        "Not recorded: the plan, buffers, WAL and IO."
    ]


def test_ten_percent_is_a_change_even_without_a_verdict():
    report = report_of({"large": [[1000], [890]], "small": [[1000], [950]]})
    assert [bool(row.results[1].why) for row in report.tests] == [True, False]


def test_what_differs_between_the_arms():
    old = arm(
        "A",
        {"work_mem": "4MB", "jit": "on"},
        requested={},
        version="14.1",
        locale={"datcollate": "C"},
        build={"cflags": "-O2"},
    )
    new = arm(
        "B",
        {"work_mem": "8MB", "jit": "off"},
        requested={"work_mem": "8MB"},
        locale={"datcollate": "C", "datlocprovider": "i", "datlocale": "en-US"},
        build={"cflags": "-O3"},
    )
    assert [observation.text for observation in arms.arm_changes(new, old)] == [
        "Server: 14.1 -> 18.4.",
        "Build options: + -O3, no -O2.",
        "Settings: work_mem 4MB -> 8MB.",
        "Defaults: jit on -> off.",
        "Locale: datlocprovider libc -> icu, datlocale (empty) -> en-US.",
    ]


def test_a_renamed_or_new_column_is_no_change_of_locale():
    of_14, of_16, of_17 = (
        arm("x", locale={"datcollate": "C", **more})
        for more in (
            {},
            {"datlocprovider": "i", "daticulocale": "de"},
            {"datlocprovider": "i", "datlocale": "de"},
        )
    )
    assert not arms.arm_changes(of_17, of_16)
    assert not arms.arm_changes(arm("x", locale={"datcollate": "C", "datlocprovider": "c"}), of_14)


def test_every_format_says_it_and_none_makes_a_formula():
    differing = [arm("A", {"x": "1"}), arm("=B", {"x": "2"})]
    rates = {"=t": [steady(1), steady(0.8)]}
    report = report_of(rates, extra=lambda t, a, n: with_costs(t, a[-1], n), arms=differing)
    for name in ("text", "markdown", "json", "csv", "published", "html"):
        text = render(report, name)
        assert "Temporary files" in text and ("Settings: x 1" in text or "x=1" in text), name
    assert "evidence" not in json.loads(render(report, "json"))["tests"][0]["results"][1]
    for name, delimiter in (("csv", ","), ("published", "\t")):
        rows = csv.reader(io.StringIO(render(report, name)), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def noisy(rng, means, spread=0.005):
    return [1000 * mean * rng.lognormvariate(0, spread) for mean in means]


def test_clusters_and_drift_are_pointed_out():
    rng = random.Random(1)
    shapes = {
        "split": [1, 0.9, 0.9, 1, 1, 0.9, 1] * 2,
        "sinking": [1 - n / 200 for n in range(14)],
        "one outlier": [1] * 6 + [0.5] + [1] * 7,
        "plain": [0.9] * 14,
    }
    report = report_of({name: [noisy(rng, [1] * 14), noisy(rng, m)] for name, m in shapes.items()})
    split, sinking, *others = (row.results[1].pattern for row in report.tests)
    assert "6 rounds near 0.90" in split and "8 near" in split
    assert "drifted from about" in sinking
    assert others == [None, None]
    assert warnings_of(report)["two-clusters"].startswith("split on B")


def test_a_machine_that_slows_down_is_told_apart_from_a_ratio_that_does():
    rng, sinking = random.Random(2), [1 - n / 50 for n in range(14)]
    report = report_of({name: [noisy(rng, sinking), noisy(rng, sinking)] for name in "xy"})
    assert warnings_of(report)["drift"] == (
        "The rates of x and y drifted over the rounds. No such pattern was found in their ratios."
    )


def test_noise_alone_is_rarely_taken_for_a_pattern():
    rng = random.Random(3)
    reports = [
        report_of({f"t{n}": [noisy(rng, [1] * 14, 0.03) for _ in "AB"] for n in range(8)})
        for _ in range(100)
    ]
    assert sum(bool({"drift", "two-clusters"} & warnings_of(r).keys()) for r in reports) <= 8
