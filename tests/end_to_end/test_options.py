import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from benchmarks.support import LEAN, SMALLEST
from tests import published
from tests.end_to_end.commands import (
    DIRECT,
    ROUNDS_FOR_A_VERDICT,
    TINY,
    codes,
    direct,
    pgbenchctl,
    samples_of,
    sweep,
)
from tests.paths import CHECKOUT, DATA

pytestmark = pytest.mark.slow
PRODUCTION = DATA / "production.conf"


def test_sysbench42_unprepared_on_several_tables_without_a_key(tmp_path):
    flags = ("--suite=sysbench42", "--tables=3", "--no-prepared", "--no-primary-key", "--rounds=1")
    run = sweep(tmp_path, "13.23", "18.4", "--profile=smoke", "--rows=20000", *LEAN, *flags)
    assert list(run.compared) == published.SYSBENCH42.split()
    assert all(result["ratio"] and not result["interval"] for result in run.compared.values())
    (plan,) = run.compared["point-query_range=100"]["plans"]["point"]
    assert plan == "Index Scan using xid1, custom"
    assert run.compared["delete_range=100"]["metrics"]["rows_per_op"] == 1
    assert run.report["tests"][0]["results"][0]["metrics"]["full_page_images_per_op"] is None


def test_many_clients_contend_and_redo_conflicts(tmp_path):
    tests = ("--tests=update-one", "--tests=delete", "--tests=write-only")
    isolation = (
        "--set=default_transaction_isolation=repeatable read",
        "--set=deadlock_timeout=10ms",
    )
    clients = ("--clients=1", "--clients=2", "--clients=4")
    work = ("--transactions=300", "--rounds=1")
    run = sweep(tmp_path, "18.4", "18.4", *TINY, *tests, *clients, *isolation, *work)
    assert [test["clients"] for test in run.report["tests"]] == [1] * 3 + [2] * 3 + [4] * 3
    samples = samples_of(run.path)
    for sample in (sample for sample in samples if sample["test"] != "drain"):
        counters = sample["counters"]
        if sample["test"] == "delete":
            assert counters["rows"] == counters["events"] < 300 * sample["clients"]
        else:
            assert counters["events"] == 300 * sample["clients"]
    assert {"ignored-errors", "work-capped"} <= codes(run.report).keys()
    assert [run.from_host(f"arms/arm-0{n}.json")["data_from"] for n in (1, 2)] == ["18.4", "18.4#2"]


def test_presets_that_differ_in_wal_settings_write_serially(tmp_path):
    flags = ("--config=a1", "--config=a2")
    run = sweep(tmp_path, "18.4", *flags, *TINY, "--tests=point-query", "--tests=update-index")
    assert [test["schedule"] for test in run.report["tests"]] == ["interleaved", "serial"]
    assert "wal_compression" in run.report["schedules"]["writes"]["reason"]
    assert [arm["settings"]["wal_compression"] for arm in run.report["arms"]] == ["lz4", "off"]
    assert "not-exercised" in codes(run.report)
    assert all(result["verdict"] != "equivalent" for result in run.compared.values())
    commits = {path.name for path in run.path.glob("hosts/*/*/samples/round-0001*")}
    assert commits == {f"round-0001-{part}.jsonl" for part in ("interleaved", "arm-01", "arm-02")}


@pytest.mark.parametrize(("schedule", "checkpoints"), [("serial", True), ("interleaved", False)])
def test_only_interleaving_pauses_checkpoints(tmp_path, schedule, checkpoints):
    flags = ("--set=max_wal_size=32MB", "--set=min_wal_size=32MB", f"--schedule={schedule}")
    work = ("--tests=update-inlist", "--transactions=20000", "--rounds=1")
    run = sweep(tmp_path, "18.4", *TINY, *flags, *work)
    assert bool(samples_of(run.path)[0]["counters"]["checkpoint_buffers"]) == checkpoints


def test_a_production_config_on_a_prefix_and_then_again_from_the_run(tmp_path, prefix, open_path):
    work_dir = open_path / "{{ 6*7 }} it's `id`"
    environment = {**os.environ, "DB_PASSWORD": "SECRET7", "PGOPTIONS": "-c work_mem=1GB"}
    words = [prefix, f"--config={PRODUCTION}", "--vary=jit=on", "--vary=jit=off", *SMALLEST]
    words += ["--tests=insert", "--work-dir", work_dir, "--initdb-args", "--locale=C.UTF-8"]
    done = pgbenchctl(
        "sweep", *words, "--out", tmp_path / "$HOME", "--format=json", env=environment
    )
    report = json.loads(done.stdout)
    settings = report["arms"][0]["settings"]
    assert settings["log_line_prefix"] == "%m [%p] it's #{{ 6*7 }} $HOME \\ "
    assert settings["data_directory"].startswith(str(work_dir))
    assert (settings["work_mem"], settings["statement_timeout"]) == ("8MB", "30s")
    assert (settings["archive_mode"], settings["ssl"], settings["listen_addresses"]) == (
        "off",
        "off",
        "",
    )
    assert report["arms"][0]["locale"]["datcollate"] == "C.UTF-8"
    assert report["schedules"]["writes"]["reason"] == "commits are synchronous"
    assert "archive_command" in done.stderr
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"SECRET" not in stored + done.stderr.encode()
    assert not list(work_dir.iterdir())

    again = sweep(tmp_path, "-f", str(tmp_path / "$HOME/experiment.yml"))
    assert again.report["options"] == report["options"]
    assert again.report["arms"][1]["requested"] == report["arms"][1]["requested"]


def test_a_planted_slowdown_is_slower_and_fails_the_gate(tmp_path, planted):
    vary = ("--vary=planted.slowdown_percent=0", "--vary=planted.slowdown_percent=150")
    flags = ("--tests=point-query", "--rounds=12", "--seconds=0.1", "--fail-below=0.9")
    done = direct("sweep", "18.4", planted, *vary, *TINY, *flags, status=1, cwd=tmp_path)
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("point-query "))
    assert row.split()[-2:] == ["slower", "<<<<"]


def test_a_long_read_is_sliced_and_each_arm_keeps_its_own_time(tmp_path):
    vary = (
        "--vary=enable_indexscan=on",
        "--vary=enable_indexscan=off",
        "--set=enable_bitmapscan=off",
        "--set=shared_buffers=256MB",
    )
    words = ("--rows=100k", ROUNDS_FOR_A_VERDICT, "--tests=read-only-sum")
    run = sweep(tmp_path, "18.4", *vary, *words)
    assert run.from_host("schedule.json")["quotas"][0]["suspend_after_seconds"] == 0.001
    assert run.compared["read-only-sum"]["verdict"] == "slower"
    assert "plans-differ" in codes(run.report)
    for sample in samples_of(run.path):
        # Reading the counters costs the backend a moment too, which shows on the quick arm.
        assert sample["counters"]["backend_cpu_seconds"] < 1.2 * sample["seconds"] + 0.005


def test_a_dry_run_changes_nothing(tmp_path, open_path):
    environment = {
        **os.environ,
        "PGBENCHCTL_CACHE_DIR": str(open_path / "cache"),
        "HOME": str(tmp_path),
    }
    done = pgbenchctl("sweep", "17", "18.4", "--dry-run", cwd=tmp_path, env=environment)
    for expected in ("17: PostgreSQL 17.", "32 tests", "Time:", "Memory:", "Disk:"):
        assert expected in done.stdout
    assert not [*tmp_path.iterdir(), *open_path.iterdir()]


def test_progress_is_live_on_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    command = [*DIRECT, "sweep", "18.4", *SMALLEST, "--seconds=1", "--out", tmp_path]
    environment = {**os.environ, "TERM": "xterm"}
    shown = b""
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, cwd=CHECKOUT, env=environment
    ) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"\r\x1b[2Kround 1 of 1" in shown
    assert b" s left" in shown
