"""Steady state and fixed rates, on real servers."""

import json

import pytest

from benchmarks.configs import STALLING_SCRIPT
from benchmarks.servers import open_workspace, running_server
from benchmarks.support import LEAN
from pgbenchctl.model.schedule import Window
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.windows import watch
from pgbenchctl.runner.windows.traffic import Traffic
from tests.end_to_end.commands import ROUNDS_FOR_A_VERDICT, codes, direct, sweep

pytestmark = pytest.mark.slow
SMALL_WAL = ("--vary=max_wal_size=4MB", "--vary=max_wal_size=12MB", "--set=min_wal_size=2MB")
STEADY = ("18.4", *SMALL_WAL, *LEAN, "--schedule=steady", "--rounds=2", "--write-seconds=0.5")


def stalling(tmp_path, seconds):
    # In so few transactions, 2% would now and then be under 1%.
    (tmp_path / "stall.sql").write_text(STALLING_SCRIPT.replace("<= 2", "<= 6"))
    arms = ("18.4", "--vary=my.stall=0", f"--vary=my.stall={seconds}")
    return (*arms, f"--script={tmp_path}/stall.sql", "--scale=1", *LEAN)


def test_a_steady_write_passes_whole_cycles_on_every_arm(tmp_path):
    (tmp_path / "setup.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, 300) n, 0 v;")
    (tmp_path / "all.sql").write_text("UPDATE t SET v = v + 1;")
    workload = (f"--setup={tmp_path}/setup.sql", f"--queries={tmp_path}/all.sql")
    run = sweep(tmp_path, *STEADY, *workload)
    (row,) = run.report["tests"]
    assert row["schedule"] == "steady"
    assert (
        not {"not-exercised", "rows-ran-out", "not-steady", "results-differ"}
        & codes(run.report).keys()
    )
    assert "--write-seconds 60" in codes(run.report)["short-window"]
    for result, megabytes in zip(row["results"], (4, 12), strict=True):
        assert result["metrics"]["rows_per_op"] == 300
        window = result["by_second"][0]
        assert window["checkpoint_ends"][-1] == pytest.approx(window["seconds"], abs=0.1)
        # A checkpoint starts after max_wal_size / 1.9, to a whole segment, or when the last ends.
        sample = next(own for own in run.samples if own.get("by_second") == window)
        per_cycle = sample["counters"]["wal_bytes"] / len(window["checkpoint_ends"]) / 2**20
        assert per_cycle > megabytes / 1.9 / 2


def test_the_native_client_runs_in_steady_state_unless_a_test_uses_up_its_rows(tmp_path):
    words = ("--rows=2000", "--tests=update-index", "--tests=delete", "--rounds=1")
    run = sweep(tmp_path, *STEADY, *words)
    schedules = {row["name"]: row["schedule"] for row in run.report["tests"]}
    assert schedules == {"update-index": "steady", "delete": "serial"}
    assert "delete" in codes(run.report)["not-steady"]


def test_pgbench_runs_in_steady_state_and_says_how_long_beforehand(tmp_path):
    workload = (
        "--suite=pgbench",
        "--tests=simple-update",
        "--scale=1",
        "--rounds=1",
        "--write-seconds=2",
    )
    done = direct("sweep", *STEADY, *workload, "--format=json", "--out", tmp_path / "run")
    first = next(line for line in done.stderr.splitlines() if not line.startswith("warning"))
    assert "checkpoint cycle lasts" in first
    assert "Its one round takes about" in first
    (row,) = json.loads(done.stdout)["tests"]
    for result in row["results"]:
        (window,) = result["by_second"]
        assert window["checkpoint_ends"]
        assert 0 < sum(window["events"]) <= result["value"] * window["seconds"] + 1
    assert "p99 latency" in (tmp_path / "run/report.html").read_text()


class OneWrite(Traffic):
    """This client changes a row, and then finds none left to change."""

    clients = 1

    def __init__(self, server):
        self.session = sql.connect(server.conninfo)
        sql.query(self.session, "CREATE TABLE t AS SELECT 1 AS n")

    def take(self, seconds):
        sql.query(self.session, f"DELETE FROM t; SELECT pg_sleep({seconds})")
        return []

    def stop(self):
        return []

    def pids(self):
        return []


def test_a_window_does_not_wait_for_the_checkpoint_of_a_server_that_stopped_writing(
    prefix, monkeypatch
):
    monkeypatch.setattr(watch, "_MOST_SECONDS_WITHOUT_WAL", 0.5)
    with open_workspace() as workspace, running_server(workspace, prefix, "") as server:
        traffic = OneWrite(server)
        with pytest.raises(RunError, match="it stopped writing"):
            watch.watch(server, traffic, Window(0.1, 0.1, whole_cycles=True))
        traffic.session.finish()


def test_a_rare_stall_shows_in_p99_and_fails_the_gate(tmp_path):
    words = ("--rate=400", "--clients=8", ROUNDS_FOR_A_VERDICT, "--seconds=0.7", "--fail-below=0.5")
    run = sweep(tmp_path, *stalling(tmp_path, 0.05), *words, status=1)
    p50, p99 = (run.compared[f"stall.sql {name}"] for name in ("p50", "p99"))
    assert p99["verdict"] == "slower"
    assert p99["value"] > 49 > p50["value"]
    failed = [own["test"] for own in run.report["gate"]["entries"] if own["clearance"] == "failed"]
    assert "stall.sql p99" in failed
    both = json.loads(direct("compare", run.path, run.path, "--format=json").stdout)
    rows = {row["name"]: row["results"] for row in both["tests"]}
    assert rows["stall.sql p99"][3]["ratio"] == pytest.approx(p99["ratio"])


def test_an_arm_that_cannot_keep_up_fails(tmp_path):
    (tmp_path / "nap.sql").write_text("SELECT pg_sleep(current_setting('my.nap')::float8);")
    arms = ("18.4", "--vary=my.nap=0", "--vary=my.nap=0.05", *LEAN)
    words = (f"--script={tmp_path}/nap.sql", "--rate=50", "--rounds=1", "--seconds=1.5")
    result = sweep(tmp_path, *arms, *words, status=3).compared["nap.sql p50"]
    assert result["verdict"] == "failed"
    assert "cannot keep up with --rate 50" in result["error"]


def test_a_script_has_percentiles_without_a_rate(tmp_path):
    words = ("--transactions=600", "--rounds=1", "--clients=1", "--clients=2")
    report = sweep(tmp_path, *stalling(tmp_path, 0.03), *words).report
    rows = [row for row in report["tests"] if not row["statement"]]
    assert len(rows) == 2
    for row in rows:
        base, stalled = (result["metrics"] for result in row["results"])
        assert stalled["latency_p99_ms"] > 29 > base["latency_p99_ms"]
        assert 0.01 < stalled["latency_p50_ms"] < 3


def test_latencies_get_no_verdict_where_one_arm_loses_its_conflicts(tmp_path):
    (tmp_path / "clash.sql").write_text(
        "UPDATE pgbench_branches SET bbalance = 1 WHERE pg_sleep(0.01) IS NOT NULL;"
    )
    levels = ("read committed", "serializable")
    arms = ("18.4", *(f"--vary=default_transaction_isolation={level}" for level in levels), *LEAN)
    words = (f"--script={tmp_path}/clash.sql", "--scale=1", "--rate=50", "--clients=4")
    run = sweep(tmp_path, *arms, *words, "--rounds=1", "--seconds=1.5")
    assert "transactions-failed" in run.compared["clash.sql p50"]["withheld"]
