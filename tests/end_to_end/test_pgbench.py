"""Scripts under real pgbench."""

import json
import os
import signal
from pathlib import Path

import pytest

from benchmarks.compiled import BTREE_EXAMPLE
from benchmarks.support import LEAN
from tests.end_to_end.commands import (
    codes,
    direct,
    direct_in_background,
    pgbenchctl,
    samples_of,
    sweep,
    wait_for_line,
)
from tests.processes import eventually, processes_in

pytestmark = pytest.mark.slow
AS_ARM = ("18.4", "--vary=work_mem=1MB", "--vary=work_mem=2MB")
SECOND_ARM = "current_setting('work_mem') = '2MB'"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(script, *words, setup=None, status=0, command=direct):
        (tmp_path / "mine.sql").write_text(script)
        if setup:
            (tmp_path / "setup.sql").write_text(setup)
            words += ("--setup=setup.sql",)
        options = ("--script=mine.sql", "--profile=smoke", "--format=json", "--out=run")
        done = command("sweep", *options, *LEAN, *words, status=status)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def results(report):
    return {row["name"].removeprefix("mine.sql "): row["results"] for row in report["tests"]}


def test_the_built_in_scripts(tmp_path):
    words = ["--suite=pgbench", "--profile=smoke", "--rounds=1", "--clients=1", "--clients=2"]
    report = sweep(tmp_path, "17.10", "18.4", *words, "--prepared", *LEAN).report
    assert report["client"] == "pgbench 18.4"
    rows = [row for row in report["tests"] if row["clients"] == 1]
    assert [row["name"] for row in rows[:3]] == ["select-only", "simple-update", "tpcb-like"]
    assert [row["unit"] for row in rows[2:4]] == ["transactions/s", "ms"]
    assert len(report["tests"]) == 2 * (3 + 1 + 5 + 7)
    assert all(row["results"][1]["ratio"] > 0 for row in report["tests"])
    (plan,) = rows[3]["results"][0]["plans"].values()
    assert plan == ["Index Scan using pgbench_accounts_pkey, generic"]


def test_equal_texts_are_told_apart_and_waits_count_in_full(run):
    sleep = "SELECT pg_sleep(:seconds);"
    script = f"""
        \\set seconds 0.02
        {sleep}
        SELECT CASE WHEN {SECOND_ARM} THEN 0.08 ELSE 0.04 END AS seconds \\gset
        {sleep}
        \\if :seconds > 1
        SELECT 'never';
        \\endif
        SELECT count(*) FROM generate_series(1, 200000);
        SELECT pg_sleep(CASE WHEN current_setting('my.warm', true) = 'y' THEN 0 ELSE 0.3 END),
               set_config('my.warm', 'y', false)
    """
    found = results(run(script, *AS_ARM, "--transactions=2", "--rounds=3", "--no-check-results"))
    first, second = (found[f"#{n} SELECT pg_sleep(:seconds)"] for n in (2, 4))
    # A sleep is never shorter than was asked, however the arms take turns.
    assert min(first[0]["samples"] + first[1]["samples"]) >= 20
    assert min(second[0]["samples"]) >= 40
    assert min(second[1]["samples"]) >= 80
    assert found["#6 SELECT 'never'"][0]["value"] is None
    # Only a backend's first transaction sleeps in the last statement, and that is the warm-up.
    assert list(found.values())[-1][0]["value"] < 100
    # The wait for the other arm is in neither the statements nor the tps.
    for arm in (0, 1):
        by_round = zip(*(results[arm]["samples"] for results in found.values()), strict=True)
        ratios = sorted(sum(filter(None, ms)) * tps / 1000 for tps, *ms in by_round)
        assert ratios[1] == pytest.approx(1, abs=0.1)


def test_a_stall_beside_an_early_run_widens_the_error_and_loses_no_sample(run, tmp_path):
    # This clock takes the place of the server's, and stalls after each reading before a statement.
    setup = f"""
        CREATE SEQUENCE readings;
        CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql AS $$
        DECLARE reading timestamptz := pg_catalog.clock_timestamp();
        BEGIN
            IF nextval('readings') % 2 = 1 AND {SECOND_ARM} THEN PERFORM pg_sleep(0.2); END IF;
            RETURN reading;
        END $$;
    """
    script = "SET search_path = public, pg_catalog;\nSELECT pg_sleep(0.05);"
    words = ["--prepared", "--transactions=2", "--rounds=1", "--no-check-results"]
    run(script, *AS_ARM, *words, setup=setup)
    sleeps = [
        own for own in samples_of(tmp_path / "run") if "sleep" in (own.get("statement") or "")
    ]
    calm, stalled = sorted(sleeps, key=lambda sample: sample["arm"])
    assert stalled["resolution_seconds"] >= 0.025
    for sample in (calm, stalled):
        assert sample["seconds"] + sample["resolution_seconds"] >= 0.05


def test_an_aborted_client_invalidates_its_sample(run, tmp_path):
    script = f"SELECT 1;\nSELECT 1 / (1 - ({SECOND_ARM} AND :client_id = 1)::int);"
    report = run(script, *AS_ARM, "--clients=2", "--rounds=2", status=3)
    for good, bad in results(report).values():
        assert good["value"] > 0
        assert (bad["verdict"], bad["samples"]) == ("failed", [None, None])
    assert "aborted in #2 SELECT 1 /" in codes(report)["test-failed"]
    assert "division by zero" in codes(report)["test-failed"]


def test_failures_and_retries_are_shown_and_a_hidden_write_is_found(run, tmp_path):
    setup = """
        CREATE SEQUENCE tries; CREATE TABLE log (a int);
        CREATE FUNCTION work() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('tries') % 4 < 2 THEN RAISE serialization_failure; END IF;
            INSERT INTO log VALUES (1);
        END $$;
    """
    words = ["--max-tries=2", "--transactions=40", "--rounds=1", "--set=synchronous_commit=on"]
    report = run("SELECT work();", *AS_ARM, *words, setup=setup)
    (sample, *_) = samples_of(tmp_path / "run")
    assert (sample["work"], sample["schedule"]) == (20, "serial")
    failed, retried = (sample["counters"][name] for name in ("failed_transactions", "retries"))
    assert (failed + retried, min(failed, retried) >= 9) == (20, True)
    assert f"{failed} failed and {retried} retried on" in codes(report)["transactions-failed"]


def test_a_mix_with_awkward_names_data_and_pipelines(run, tmp_path):
    (tmp_path / "$HOME {{ x }}.csv").write_text("1\n2\n3\n")
    (tmp_path / "b@1.sql").write_text("\\startpipeline\nSELECT 1;\nSELECT 2;\n\\endpipeline\n")
    setup = "CREATE TABLE clock AS SELECT now(); CREATE TABLE t (a int);\n"
    setup += "\\copy t FROM '/elsewhere/$HOME {{ x }}.csv'\n"
    words = ["--script=b@1.sql@3", "--data=$HOME {{ x }}.csv", "--define=sum=6", "--prepared"]
    script = "SELECT 1 / (sum(a) = :sum)::int FROM t;"
    # It is Ansible that could take these names for variables.
    report = run(script, "18.4", "18.4", *words, "--rounds=1", setup=setup, command=pgbenchctl)
    names = [row["name"] for row in report["tests"]]
    assert names[::2] == ["mine.sql+b@1.sql", "b@1.sql #4 \\endpipeline"]
    assert all(row["results"][1]["ratio"] for row in report["tests"])
    assert "different rows in clock, which" in codes(report)["data-differs"]


def test_a_pipeline_that_cannot_be_prepared_names_the_protocol_that_runs_it(run):
    script = "\\startpipeline\nSET search_path = own;\nTABLE notes;\n\\endpipeline\n"
    setup = "CREATE SCHEMA own; CREATE TABLE own.notes ();"
    assert "--protocol extended" in run(script, "18.4", "--prepared", setup=setup, status=3)


def test_each_kind_of_dump_as_a_setup(run, prefix, open_path):
    open_path.chmod(0o777)
    forms = {"custom": "-Fc -n public", "directory": "-Fd", "plain": "-Fp -Z1"}
    # A setup may run any program, so one makes the dumps.
    making = "CREATE ROLE shop;\n\\setenv PGHOST :HOST\n\\setenv PGPORT :PORT\n" + "".join(
        f"CREATE TABLE {name} AS SELECT 'é' AS a; ALTER TABLE {name} OWNER TO shop;\n"
        f"\\! {prefix}/bin/pg_dump -U pgbenchctl {form} -f {open_path}/{name} postgres\n"
        f"DROP TABLE {name};\n"
        for name, form in forms.items()
    )
    once = ("18.4", "--rounds=1", "--transactions=1")
    run("SELECT 1", *once, "--out=making", setup=making)
    script = (
        "SELECT 1 / count(*) FROM custom NATURAL JOIN directory NATURAL JOIN plain WHERE a = 'é'"
    )
    # Ansible ships them, and one is a directory.
    setups = [f"--setup={open_path / name}" for name in forms]
    report = run(script, *once, *setups, command=pgbenchctl)
    assert report["tests"][0]["results"][0]["value"] > 0


@pytest.mark.parametrize(
    ("script", "setup", "status", "expected"),
    [
        ("SELECT 1", "CREATE EXTENSION absent;", 2, "setup.sql needs the extension absent"),
        (
            "SELECT 'a' COLLATE \"xx_XX\"",
            None,
            2,
            'mine.sql needs the collation "xx_XX", which arm',
        ),
        ("SELECT 1;\n\\set a nofunc(1)\n", None, 2, "mine.sql:2: unexpected function name"),
        (
            "SELECT 1",
            "DO 'BEGIN ALTER DATABASE postgres SET work_mem = 99; END'",
            3,
            "the setup changes work_mem",
        ),
        ("SELECT 1", "SELECT 1;\nSELEC 2;", 3, "setup.sql, line 2: ERROR:  syntax error"),
    ],
)
def test_what_cannot_run_says_why(run, script, setup, status, expected):
    said = run(script, "18.4", setup=setup, status=status)
    assert expected in said
    if status == 2:
        assert "] loading" not in said


def test_the_example_on_real_rows_until_ctrl_c(tmp_path):
    row = '"{%08X-0000-4000-8000-000000000000}","70000","1995-07-07 00:00","MK1 1AA","D","N","F",'
    row += '"31","","SOME ROAD","","A TOWN","A DISTRICT","A COUNTY","A","A"\r\n'
    (tmp_path / "pp-complete.csv").write_text("".join(row % n for n in range(10_000)))
    setups = [f"--setup={BTREE_EXAMPLE.with_name(name)}" for name in ("tables.sql", "real.sql")]
    words = ["-f", BTREE_EXAMPLE, "18.4", "18.4", *setups, "--data", tmp_path / "pp-complete.csv"]
    with direct_in_background("sweep", *words, *LEAN, "--out", tmp_path / "run") as process:
        wait_for_line(process, "round 2 of")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    report = json.loads((tmp_path / "run/report.json").read_bytes())
    # pgbench waits for its turn in helper processes, whose gates are beside the servers' sockets.
    sockets = Path(report["arms"][0]["settings"]["unix_socket_directories"]).parent
    assert eventually(lambda: not processes_in(sockets), 120)
    assert sum(row["results"][0]["value"] > 0 for row in report["tests"]) == 28
