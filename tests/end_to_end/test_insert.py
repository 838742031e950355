"""The Insert Benchmark, on real servers."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.support import FEW_BUFFERS, Sweep
from tests.end_to_end.commands import codes, direct, pgbenchctl, sweep
from tests.loops import loop_device
from tests.system import need

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("insert")]
ONE_ROUND = ("--profile=smoke", "--rounds=1")
SMOKE = (*ONE_ROUND, FEW_BUFFERS)
STEPS = ["l.i0", "l.x", "l.i1", "l.i2", "qr100.L1", "qp100.L2", "qr500.L3", "qp500.L4"]
STEPS += ["qr1000.L5", "qp1000.L6"]


def by_step(run, arm=0):
    return {test["name"]: test["results"][arm] for test in run.report["tests"]}


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    vary = ("--vary=autovacuum=on", "--vary=autovacuum=off", "--set=autovacuum_naptime=1s")
    eager = "--set=autovacuum_vacuum_scale_factor=0"
    return sweep(tmp_path_factory.mktemp("insert"), "18.4", "--suite=insert", *SMOKE, *vary, eager)


def test_every_step_runs_and_the_tables_hold_what_was_reported(current):
    assert list(by_step(current)) == STEPS
    for arm, drain in enumerate(current.report["drain"]):
        steps = by_step(current, arm)
        inserted = [step["metrics"]["insert_rows"] for step in steps.values()]
        deleted = [step["metrics"]["delete_rows"] for step in steps.values()]
        assert inserted == [20_000, 100, 8000, 2000, 50, 50, 250, 250, 500, 500]
        assert deleted == [0, 0, *inserted[2:]]
        assert drain["metrics"]["table_rows"] == 20_100
        assert sum(steps["l.i2"]["details"]["histograms"]["delete"]["counts"]) == 400
        assert len(steps["qr100.L1"]["plans"]) == 4
    # By another way than the runner's own count.
    raw = current.path / "hosts/localhost/plan-001/raw/round-0001-arm-01"
    assert json.loads((raw / "bloat.json").read_text())["pi1"][0]["tuple_count"] == 20_100
    (table,) = json.loads((raw / "l.i2.statistics.json").read_text())["pg_stat_user_tables"]
    assert (table["n_tup_ins"], table["n_tup_del"]) == (30_100, 10_000)
    *_, last = csv.DictReader(io.StringIO((raw / "l.i1.client-1.tsv").read_text()), delimiter="\t")
    assert (last["t_ins"], last["t_del"]) == ("8000", "8000")


def test_every_arm_gets_the_same_rows_and_queries_that_find_them(current):
    checksums = [sample["counters"].get("table_checksum") for sample in current.samples]
    assert len(set(filter(None, checksums))) == 1
    for sample in (
        sample["counters"] for sample in current.samples if sample["test"].startswith("q")
    ):
        # The ids that a closing connection leaves unused are among those drawn.
        assert 5 < sample["query_rows"] / sample["query_operations"] <= 10


def test_the_debt_shows_what_autovacuum_did(current):
    on, off = (list(by_step(current, arm).values()) for arm in (0, 1))
    assert not any(result["metrics"]["autovacuums"] for result in off)
    assert sum(result["metrics"]["autovacuums"] for result in on) > 0
    assert off[3]["metrics"]["dead_rows_inherited"] == off[2]["metrics"]["dead_rows_left"] > 7000
    # The maintenance has paid for the churn.
    assert off[4]["metrics"]["dead_rows_inherited"] == 0
    assert off[-1]["metrics"]["dead_rows_left"] == 1600
    assert on[-1]["metrics"]["dead_rows_left"] < 1600
    assert "no checkpoint finished" in codes(current.report)["too-short"]


@pytest.mark.parametrize("name", ["text", "markdown", "published", "csv"])
def test_each_format_has_the_published_figures(current, name):
    printed = direct("report", current.path, f"--format={name}").stdout
    assert all(text in printed for text in ("qp1000.L6", "cpupq", "dbgb2"))
    assert name == "csv" or all(text in printed for text in ("Background insert rate", "256us"))
    assert name != "text" or max(map(len, printed.splitlines())) <= 72


def test_compare_keeps_other_sizes_apart_and_names_a_memory_limit(current, tmp_path):
    shutil.copytree(current.path, tmp_path / "other")
    manifest = current.read("run.json")
    manifest["options"] |= {"churn_rows": 999, "memory_limit": 2**30}
    (tmp_path / "other/run.json").write_text(json.dumps(manifest))
    printed = direct("compare", current.path, tmp_path / "other", "--format=json").stdout
    report = json.loads(printed)
    assert [t["name"] for t in report["tests"] if t["results"][2]["ratio"]] == STEPS[:2]
    assert "memory limit none -> 1024 MB" in codes(report)["conditions-differ"]


def test_2023_with_two_clients_on_an_old_server_and_a_rate_beyond_reach(tmp_path):
    rates = ("--rate=100", "--rate=1M", "--seconds=0.02", "--clients=2")
    run = sweep(tmp_path, "12", "18.4", "--suite=insert2023", *SMOKE, *rates)
    assert list(by_step(run)) == ["l.i0", "l.x", "l.i1", "q100.1", "q1000000.1"]
    for arm, drain in enumerate(run.report["drain"]):
        metrics = [step["metrics"] for step in by_step(run, arm).values()]
        net = sum(name["insert_rows"] - name["delete_rows"] for name in metrics)
        assert drain["metrics"]["table_rows"] == net >= 22_000
        assert by_step(run, arm)["l.i1"]["metrics"]["dead_rows_left"] > 9000
        sla = by_step(run, arm)["q1000000.1"]["details"]["sla"]
        assert (sla["target"], sla["passed"]) == (2_000_000, False)
    assert "data-differs" not in codes(run.report)
    assert "q1000000.1" in codes(run.report)["sla-failed"]


def test_an_error_ends_that_arms_round_and_keeps_what_finished(tmp_path, planted):
    vary = ("--vary=planted.error_on=LIMIT 5)", "--vary=planted.error_on=")
    words = ("18.4", planted, *vary, "--suite=insert", *SMOKE, "--tests=qr100", "--out", tmp_path)
    direct("sweep", *words, status=3)
    failing, other = (by_step(Sweep(tmp_path, 0), arm) for arm in (0, 1))
    assert [bool(result["value"]) for result in failing.values()] == [
        True,
        True,
        True,
        False,
        False,
    ]
    assert "ended in l.i2: planted error" in failing["qr100.L1"]["error"]
    assert all(result["value"] for result in other.values())
    failed = next(sample for sample in Sweep(tmp_path, 0).samples if sample["invalid"])
    assert failed["details"]["debt"][0]["dead_rows"] == 8000


def test_a_full_disk_ends_the_round_and_keeps_what_finished(tmp_path, open_path):
    need({"losetup": "mount"})
    with loop_device(400 * 2**20) as device:
        subprocess.run(["mkfs.ext4", "-q", "-m0", device], check=True)
        subprocess.run(["mount", device, open_path], check=True)
        try:
            # The check before the load cannot know that a slot keeps the WAL.
            hoarding = (
                "--set=wal_keep_size=10GB",
                "--set=max_wal_size=32MB",
                "--set=min_wal_size=32MB",
            )
            sizes = ("--rows=100k", "--churn-rows=300k", "--set=checkpoint_completion_target=0")
            words = ("18.4", "--suite=insert2023", *SMOKE, *sizes, *hoarding, "--out", tmp_path)
            direct("sweep", *words, "--work-dir", open_path, status=3)
            assert [path.name for path in open_path.iterdir()] == ["lost+found"]
        finally:
            subprocess.run(["umount", open_path], check=True)
    steps = by_step(Sweep(tmp_path, 0))
    assert steps["l.x"]["value"]
    assert steps["l.i1"]["error"].endswith("the disk under the work directory is full")


def test_a_memory_limit_makes_a_small_data_set_read_from_disk(tmp_path, as_root):
    sizes = ("--rows=1000k", "--churn-rows=1000", "--tests=qr100", "--memory-limit=192MB")
    words = [*("sweep", "18.4", "--suite=insert", *ONE_ROUND, *sizes), "--out", tmp_path]
    # The playbook fits the preset's buffers to the limit.
    pgbenchctl(*words)
    run = Sweep(tmp_path, 0)
    (churn,) = (sample["counters"] for sample in run.samples if sample["test"] == "l.i1")
    assert churn["disk_read_bytes"] > 2**20
    assert by_step(run)["l.i1"]["details"]["io"] != "cached"
    assert not list(Path("/sys/fs/cgroup").rglob(f"pgbenchctl-{run.report['run']}"))


def test_explain_runs_up_to_a_step_and_widens_its_statements(current):
    done = direct("explain", current.path, "l.i1", "--repeats=1", "--format=json")
    found = {
        (s["label"], s["range"]): s["results"][0] for s in json.loads(done.stdout)["statements"]
    }
    assert list(found) == [("insert", 50), ("insert", 500), ("delete", 50), ("delete", 500)]
    assert found["insert", 500]["plan"]["Plan"]["Plans"][0]["Actual Rows"] == 500
