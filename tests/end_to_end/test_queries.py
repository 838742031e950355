"""Suite files and --queries, on real servers."""

import json
import os
import shutil
import stat

import pytest
import yaml
from psycopg.conninfo import conninfo_to_dict

from benchmarks import shop
from benchmarks.support import LEAN, open_directory
from pgbenchctl.model.units import MB
from tests.end_to_end.commands import codes, direct, recipe_sweep, sweep
from tests.end_to_end.playbooks import releases_in
from tests.experiments import experiment
from tests.paths import EXAMPLES
from tests.recipes import Command, runs

pytestmark = pytest.mark.slow
INDEX_SWEEP = Command("A/B a config or an index", "examples/index")
UPGRADE_DUMP = Command("Check an upgrade", "^pg_dump")
UPGRADE_SWEEP = Command("Check an upgrade", "pgbenchctl sweep")
UPGRADE_EXPLAIN = Command("Check an upgrade", "pgbenchctl explain")
QUICK = ("--profile=smoke", "--seconds=0.01", "--set=fsync=off", *LEAN)
TABLES = """
    CREATE TABLE dim (id int PRIMARY KEY, name text);
    INSERT INTO dim SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
    CREATE TABLE heap (id int UNIQUE, note text);
    CREATE FUNCTION hidden_write(n int) RETURNS int LANGUAGE sql
        AS 'INSERT INTO heap SELECT NULL WHERE n > 0 RETURNING 1';
"""
# This divides by zero if any row is left in the table.
FINDS_IT_EMPTY = "UPDATE dim SET name = (SELECT 1 / (count(*) = 0)::int FROM heap) WHERE id = 1"
TESTS = {
    "lookup": {
        "sql": "SELECT * FROM dim WHERE id = $2 AND name <> $3",
        "values": "SELECT 0, n, E'it''s \\\\' FROM generate_series(1, 100) n",
        "protocol": "prepared",
        "expect": "Index Scan",
    },
    "sleep": {"before": "SELECT pg_sleep(0.03)", "sql": "SELECT pg_sleep(0.005)"},
    "planning": {"sql": "SELECT pg_sleep(60) FROM dim", "measure": "planning"},
    "memory": {"sql": "SELECT length(repeat('x', $1::int))", "values": [20 * MB]},
    "copy-out": {"sql": "COPY (TABLE dim LIMIT 500) TO STDOUT"},
    "cold": {"sql": "SELECT count(*) FROM dim WHERE name > ''", "cache": "cold"},
    "only-18": {"sql": "SELECT uuidv7() IS NULL", "since": 18},
    "fails-on-17": {"sql": "SELECT uuidv7() IS NULL"},
    "hidden-write": {"sql": "SELECT hidden_write($1)", "values": [0, 1]},
    "copy-in": {"sql": "COPY heap (note) FROM STDIN", "values": ["a\tb", None, "c"]},
    "new-keys": {"sql": "INSERT INTO heap VALUES ($1)", "values": list(range(30))},
    "finds-it-empty": {"sql": FINDS_IT_EMPTY},
}


def write_suite(directory, tests, setup=TABLES):
    (directory / "tables.sql").write_text(setup)
    (directory / "suite.yml").write_text(json.dumps({"setup": "tables.sql", "tests": tests}))
    return f"--suite={directory}/suite.yml"


def results_of(run):
    return {test["name"]: test["results"] for test in run.report["tests"]}


def test_each_kind_of_test_in_a_suite_file(tmp_path):
    suite = write_suite(tmp_path, TESTS)
    run = sweep(tmp_path, "17.10", "18.4", suite, *QUICK, "--rounds=2", status=3)
    results = results_of(run)
    errors = {name: [own["error"] for own in pair] for name, pair in results.items()}
    assert errors.pop("fails-on-17") == ["function uuidv7() does not exist", None]
    assert {error for pair in errors.values() for error in pair} == {None}
    assert [own.get("omission") for own in results["only-18"]] == ["absent", None]
    assert not {"results-differ", "plan-unexpected", "rows-ran-out"} & codes(run.report).keys()

    newer = {name: pair[1] for name, pair in results.items()}
    metrics = {name: own["metrics"] for name, own in newer.items()}
    assert newer["lookup"]["plans"] == {"#1 SELECT": ["Index Scan using dim_pkey, generic"]}
    assert metrics["lookup"]["buffer_hits_per_op"] == pytest.approx(3, abs=0.5)
    assert [metrics[name]["rows_per_op"] for name in ("copy-out", "copy-in")] == [500, 3]
    # The 30 ms of `before` are not timed, and the 60 s are never slept.
    assert 5 < metrics["sleep"]["latency_p50_ms"] < 30
    assert newer["planning"]["value"] > 100
    added = metrics["memory"]["peak_memory_bytes"] - metrics["lookup"]["peak_memory_bytes"]
    assert 19 * MB < added < 45 * MB
    work = {sample["test"]: sample["work"] for sample in run.samples}
    assert work["lookup"] > work["sleep"] == 1

    # The table has 167 pages. A file system that keeps them must be noticed.
    assert metrics["cold"]["buffer_reads_per_op"] == 167
    cold = next(sample for sample in run.samples if sample["test"] == "cold")
    was_read = cold["counters"].get("disk_read_bytes", 0) >= cold["work"] * 167 * 8192
    assert was_read != ("cache-not-cold" in codes(run.report))


@runs(INDEX_SWEEP)
def test_a_setup_for_each_arm_gives_the_ratios_that_arithmetic_does(tmp_path):
    """The index example keeps its indexed query, and gets two whose times are known."""
    example = shutil.copytree(EXAMPLES / "index", tmp_path / "examples/index")
    pause = "CREATE OR REPLACE FUNCTION pause() RETURNS void LANGUAGE sql AS 'SELECT pg_sleep({})';"
    for name, seconds in (("tables.sql", 0.02), ("index.sql", 0.06)):
        with (example / name).open("a") as file:
            file.write(pause.format(seconds))
    suite = yaml.safe_load((example / "tickets.yml").read_text())
    suite["tests"] |= {
        "slowed": {"sql": "SELECT pause()", "weight": 3000},
        "same": {"sql": "SELECT pg_sleep(0.06)", "weight": 1000, "after": "SELECT pg_sleep(0.02)"},
    }
    (example / "tickets.yml").write_text(json.dumps(suite))
    chosen = ("--tests=slowed", "--tests=same", "--tests=my-open-tickets")
    words = (*chosen, *QUICK, "--clients=1", "--clients=2")
    report = recipe_sweep(INDEX_SWEEP, *words, cwd=tmp_path).report
    indexed = [test["results"] for test in report["tests"] if test["name"] == "my-open-tickets"]
    assert len(indexed) == 2
    for without, with_index in indexed:
        assert with_index["plans"] != without["plans"]
        assert with_index["impact"] > 0
    known = [test for test in report["tests"] if test["name"] != "my-open-tickets"]
    # The workload takes 3 x 20 + 60 ms on the base, and 3 x 60 + 60 on the arm.
    for whole in report["groups"]:
        assert whole["results"][1]["ratio"] == pytest.approx(0.5, rel=0.25)
    assert [test["name"] for test in known] == ["slowed", "same"] * 2
    for slowed in known[::2]:
        assert slowed["results"][1]["impact"] == pytest.approx(-1, rel=0.4)
    assert 1000 / 80 < known[3]["results"][0]["value"] / 2 < 1000 / 60


def test_each_point_of_a_script_has_its_own_data_and_protocol(tmp_path):
    (tmp_path / "t.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, :size) n;")
    # Under the simple protocol, the variable is in the text and is an integer.
    (tmp_path / "s.sql").write_text("SELECT 1 / (count(*) = :size)::int FROM t WHERE n <= :size;")
    files = f"--setup={tmp_path}/t.sql", f"--script={tmp_path}/s.sql"
    axes = "--each=size=10,20", "--protocol=simple", "--protocol=prepared"
    run = sweep(tmp_path, "18.4", *files, *axes, *QUICK, "--rounds=1")
    rows = [test for test in run.report["tests"] if not test["statement"]]
    assert [tuple(row["axes"].values()) for row in rows] == [
        (size, protocol) for size in ("10", "20") for protocol in ("simple", "prepared")
    ]
    counts = {own["test"]: own["counters"] for own in run.samples if own["statement"]}
    assert ["custom_plans" in counts[row["name"]] for row in rows] == [False, True] * 2
    assert "s.sql_protocol=simple by size" in (run.path / "report.txt").read_text()


def dump_as_the_recipe_does(prefix, server, directory):
    server.query("CREATE DATABASE shop TEMPLATE postgres")
    login = conninfo_to_dict(server.conninfo)
    variables = {f"PG{key.upper()}": login[key] for key in ("host", "port", "user")}
    variables["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
    UPGRADE_DUMP.run_in_shell(cwd=directory, env=variables)


@pytest.fixture(scope="module")
def recorded(cache):
    with open_directory() as directory:
        prefix = releases_in(cache).prefix("17.10")
        shop.record(prefix, directory, passes=3, dump=dump_as_the_recipe_does)
        yield directory


@runs(UPGRADE_DUMP, UPGRADE_SWEEP, UPGRADE_EXPLAIN)
def test_an_upgrade_check_from_a_dump_and_a_log(recorded):
    run = recipe_sweep(UPGRADE_SWEEP, *QUICK, "--set=log_statement=all", cwd=recorded, status=3)
    tests = run.report["tests"]
    assert sorted(test["weight"] for test in tests) == sorted(3 * own.times for own in shop.QUERIES)
    findings = {}
    for test in tests:
        old, new = test["results"]
        if new["verdict"] == "failed":
            findings[new["withheld"][0]] = test
        elif old["plans"] != new["plans"]:
            findings["plan"] = test
    assert shop.FAILS_ON_18 in findings["test-failed"]["sql"]
    assert shop.DIFFERS_ON_18 in findings["results-differ"]["sql"]
    assert shop.PLANNED_ANEW_ON_18 in findings["plan"]["sql"]
    assert (
        sum(bool(test["results"][1]["interval"]) for test in tests if test not in findings.values())
        == 17
    )
    # Without the rollback, the rows to delete would be gone after one execution.
    (delete,) = (test for test in tests if test["name"].startswith("delete"))
    assert [own["metrics"]["rows_per_op"] for own in delete["results"]] == [3, 3]

    (by_email,) = (test["name"] for test in tests if "email" in test["sql"])
    assert by_email in UPGRADE_EXPLAIN.line
    assert "Index Scan using" in UPGRADE_EXPLAIN.run(direct, "--repeats=3", cwd=recorded).stdout
    files = (path for path in run.path.rglob("*") if path.is_file())
    folders = {path.parent for path in files if shop.PRIVATE.encode() in path.read_bytes()}
    assert {(folder.name, stat.S_IMODE(folder.stat().st_mode)) for folder in folders} == {
        ("private", 0o700)
    }


def test_all_forms_of_log_and_the_export_give_the_same_queries(recorded):
    def read(*names):
        tests = experiment("18.4", *(f"--queries={recorded / name}" for name in names)).definitions
        return {name: (own.keys.weight, own.calls) for name, own in tests.items()}

    from_csv = read("postgresql.csv")
    assert len(from_csv) == 20
    assert read("postgresql.log") == read("postgresql.json") == from_csv
    assert read("statements.csv", "postgresql.log") == from_csv


def test_an_export_alone_compares_generic_plans(recorded, tmp_path):
    files = f"--setup={recorded}/shop.dump", f"--queries={recorded}/statements.csv"
    run = sweep(tmp_path, "17.10", "18.4", *files, *QUICK, "--rounds=1")
    assert "19 queries could not be timed" in codes(run.report)["not-timed"]
    changed = [test["sql"] for test in run.report["tests"] if "why" in test["results"][1]]
    assert any(shop.PLANNED_ANEW_ON_18 in sql for sql in changed)
    assert all(own["plans"] for test in run.report["tests"] for own in test["results"])


def test_a_crash_a_runaway_or_a_failing_setup_costs_only_its_own_row(planted, tmp_path):
    (tmp_path / "bad.sql").write_text("SELECT no_such_function();")
    tests = {
        "crashes": "SELECT 'boom'",
        "unloadable": {"sql": "SELECT 1", "setup": "bad.sql"},
        "runaway": {
            "before": "CREATE TABLE IF NOT EXISTS written ()",
            "sql": "SELECT pg_sleep(3600) WHERE current_setting('planted.crash_on') ~ '^b'",
        },
        "fine": "SELECT 2",
    }
    arms = ("18.4", planted, "--vary=planted.crash_on=never", "--vary=planted.crash_on=boom")
    suite = write_suite(tmp_path, tests, "SELECT;")
    results = results_of(sweep(tmp_path, *arms, suite, *QUICK, "--rounds=1", status=3))
    assert [bool(own["error"]) for own in results["crashes"]] == [False, True]
    assert results["runaway"][0]["value"]
    assert results["runaway"][1]["error"].startswith("it was stopped after 20 s")
    assert results["unloadable"][0]["error"].startswith("bad.sql, line 1: ERROR")
    assert results["fine"][1]["ratio"]


def test_logged_calls_that_lack_types_or_raise_their_values(tmp_path):
    (tmp_path / "t.sql").write_text(
        "CREATE TABLE t AS SELECT 1 AS id, now() AS at;"
        "CREATE FUNCTION refuse(name text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE 'no %', reverse(name) USING ERRCODE = 'unique_violation'; END $$;"
    )
    calls = {
        "SELECT id FROM t WHERE $1 IS NULL OR id = $2": "$1 = '1', $2 = '1'",
        "SELECT id FROM t WHERE at > $1 - interval '1 day'": "$1 = '2020-01-02 03:04:05+00'",
        "SELECT refuse($1)": "$1 = 'terces'",
    }
    entries = (
        f"LOG:  execute <unnamed>: {sql}\nDETAIL:  parameters: {values}\n"
        for sql, values in calls.items()
    )
    (tmp_path / "log").write_text("".join(entries))
    files = f"--setup={tmp_path}/t.sql", f"--queries={tmp_path}/log"
    run = sweep(tmp_path, "18.4", *files, *QUICK, "--rounds=1", status=3)
    results = [test["results"][0] for test in run.report["tests"]]
    assert [own["metrics"]["rows_per_op"] for own in results] == [1, 1, None]
    assert "23505" in results[2]["error"]
    assert "secret" not in json.dumps(run.report)
