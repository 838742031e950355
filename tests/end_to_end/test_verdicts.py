"""Workloads whose right figure is known get it, on real servers."""

from dataclasses import replace

import pytest

from benchmarks.agreement import write_experiment
from benchmarks.known_ratios import WORKLOADS, Workload
from benchmarks.support import LEAN
from tests.end_to_end.commands import TINY, codes, direct, sweep

pytestmark = pytest.mark.slow
KNOWN = {workload.name: workload for workload in WORKLOADS}


def swept(tmp_path, workload, *words, status=0):
    file = write_experiment(workload, tmp_path)
    return sweep(tmp_path, f"--file={file}", "--profile=smoke", *LEAN, *words, status=status)


def clients_at_work(run):
    samples = [sample for sample in run.samples if "latency_seconds" in sample.get("counters", {})]
    return [sample["counters"]["latency_seconds"] / sample["seconds"] for sample in samples]


def with_longer_sleeps(workload, factor):
    settings = {
        name: (base * factor, other * factor) for name, (base, other) in workload.settings.items()
    }
    return replace(workload, settings=settings)


@pytest.mark.parametrize(
    ("name", "clients", "factor"),
    [("rare-wait", 8, 1), ("wait-moved-into-lock", 4, 1), ("one-slow-client", 4, 3)],
)
def test_several_clients_never_wait_for_each_other(tmp_path, name, clients, factor):
    # A busy machine adds a few ms to each sleep, so those that decide the ratio must be long.
    workload = with_longer_sleeps(KNOWN[name], factor)
    run = swept(tmp_path, workload, f"--clients={clients}", "--rounds=1", "--seconds=0.5")
    known = KNOWN[name].known(clients)
    assert run.report["tests"][0]["results"][1]["ratio"] == pytest.approx(known, rel=0.3)
    assert clients_at_work(run) == pytest.approx([clients] * 2, rel=0.15)


def test_native_clients_never_wait_for_each_other_and_only_their_pages_count(tmp_path):
    words = ["--rounds=1", "--clients=1", "--clients=3", "--tests=point-query", "--tests=delete"]
    run = sweep(tmp_path, "18.4", *TINY, *words)
    assert sorted(clients_at_work(run)) == pytest.approx([1, 1, 3, 3], rel=0.25)
    for row in run.report["tests"]:
        metrics = row["results"][0]["metrics"]
        assert metrics["rows_per_op"] == 1
        if row["name"] == "point-query":
            # These are the index's root and leaf, and the table's page.
            assert metrics["buffer_hits_per_op"] == pytest.approx(3, abs=0.01)


def test_wrong_rows_fail_and_workers_are_counted(tmp_path):
    script = """
        SELECT id FROM docs WHERE words @@ 'word3'::tsquery;
        SELECT sum(1 / id::float), array_agg(id % 3) FROM docs;
        SELECT id FROM docs WHERE id % 7 = 3 LIMIT 5;
        SELECT random(), now();"""
    setup = """
        CREATE TABLE docs WITH (parallel_workers = 2) AS
        SELECT id, to_tsvector('simple', 'word' || id % 7) AS words
        FROM generate_series(1, 9000) id;
        CREATE INDEX ON docs USING gin (words);"""
    settings = {"gin_fuzzy_search_limit": (0, 50), "max_parallel_workers_per_gather": (0, 2)}
    common = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "enable_seqscan": "off"}
    workload = Workload("fuzzy", {script: 1}, settings, None, setup, common)
    words = ("--rounds=2", "--transactions=2")
    run = swept(tmp_path, workload, *words, status=3)
    results = list(run.compared.values())
    assert [result.get("withheld") for result in results] == [["results-differ"]] * 2 + [None] * 3
    assert (results[0]["verdict"], results[0]["ratio"] > 0) == ("failed", True)
    base, parallel = run.report["tests"][0]["results"]
    assert base["metrics"]["parallel_workers_per_op"] == 0
    assert parallel["metrics"]["parallel_workers_per_op"] >= 2
    plans = [plan for sample in run.samples for plan in sample.get("plans", {}).values()]
    assert {plan["workers"] for plan in plans if "Gather" in plan["shape"]} == {2}
    unchecked = swept(tmp_path, workload, *words, "--no-check-results")
    assert not any(sample["answers"] for sample in unchecked.samples)


def test_a_slow_prepared_statement_is_timed_and_shown_on_its_settled_plan(tmp_path):
    script = "\\set n random(1, 9)\nSELECT pg_sleep(0.02) WHERE :n > planned();"
    setup = KNOWN["prepared-plan"].setup.replace("0.0295", "0.1")
    settings = {"plan_cache_mode": ("auto", "force_custom_plan")}
    workload = Workload("plans", {script: 1}, settings, None, setup, protocol="prepared")
    run = swept(tmp_path, workload, "--rounds=1", "--transactions=2")
    generic, custom = run.report["tests"][1]["results"]
    # Each planning would add 100 ms.
    assert 15 < generic["value"] < 80 and custom["value"] > 115
    assert [*generic["plans"].values(), *custom["plans"].values()] == [
        ["Result, generic"],
        ["Result, custom"],
    ]
    statements = [sample for sample in run.samples if sample.get("statement")]
    assert {own["arm"]: own["counters"]["custom_plans"] for own in statements} == {"A": 0, "B": 2}
    assert "plan-not-timed" not in codes(run.report)
    explained = direct("explain", run.path, "1.sql", "--repeats=1", "--format=json").stdout
    assert "$1 > 0" in explained and "plan-not-timed" not in explained


def test_a_single_transaction_counts_only_its_own_pages(tmp_path):
    run = swept(tmp_path, KNOWN["point-query"], "--rounds=1", "--transactions=1")
    for result in run.report["tests"][0]["results"]:
        assert 3 <= result["metrics"]["buffer_hits_per_op"] <= 8


def test_a_script_that_counts_up_its_keys_finds_fresh_data(tmp_path):
    script = "\\set id :id + 1\nINSERT INTO t VALUES (:id, '2020-01-01 00:00+00') RETURNING *;"
    setup = "CREATE TABLE t (id int PRIMARY KEY, at timestamptz);"
    workload = Workload("keys", {script: 1}, {"timezone": ("UTC", "Asia/Tokyo")}, None, setup)
    run = swept(tmp_path, workload, "--define=id=0", "--rounds=2", "--seconds=0.01")
    (answers,) = {str(own["answers"][0]) for own in run.samples if own["answers"]}
    assert "'rows': 0" not in answers


def test_a_script_that_aborts_on_every_arm_ends_the_run_at_once(tmp_path):
    (tmp_path / "mine.sql").write_text("SELECT 1 / 0;")
    words = ["18.4", "--script=mine.sql", "--out=run", *LEAN]
    said = direct("sweep", *words, status=3, cwd=tmp_path).stderr
    assert "no arm can run mine.sql" in said and "division by zero" in said
    assert "round 1" not in said and "resume" not in said
