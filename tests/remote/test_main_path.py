"""From a bare host to a report."""

import gzip
import json
import shutil
import subprocess

import pytest

from benchmarks.support import LEAN
from tests.barehosts import write_inventory
from tests.end_to_end.commands import TINY, codes, pgbenchctl
from tests.miniature import needs_build_tools, write_tree
from tests.molecule import run_scenario
from tests.recipes import Command, runs
from tests.remote.runs import CHECK, MARKS, MOUNT, PROVISION, SWEEP

pytestmark = MARKS
TWINS = Command("Set up a bench host", "pgbenchctl sweep")


@runs(CHECK)
def test_a_bare_host_is_refused_and_check_mode_lists_the_changes(provisioned):
    assert "hint: run `pgbenchctl provision`" in provisioned.early.stderr
    assert provisioned.untouched
    for said in (provisioned.check.stdout, provisioned.first.stdout):
        assert all(
            text in said for text in ("sysbench", f"format {provisioned.device}", "swappiness")
        )
    assert "would be made" in provisioned.check.stdout


@runs(PROVISION)
def test_it_provisions_once_and_restores_the_tuning(provisioned, host, inventory):
    assert host.run(f"findmnt -no FSTYPE,SOURCE {MOUNT}").split() == ["xfs", provisioned.device]
    assert "pgsql" in host.run("sysbench --help")
    assert "en_US.utf8" in host.run("locale -a")
    assert pgbenchctl("provision", "-i", inventory).stdout == "one: nothing to change\n"
    swappiness = host.path("/var/lib/fake/proc/sys/vm/swappiness")
    assert int(swappiness.read_text()) == 1
    # An upgrade of the system's Python leaves the environment without its libraries.
    host.run("mv /opt/pgbenchctl/venv/lib/python3.* /opt/pgbenchctl/venv/lib/python3.0")
    assert "broken environment" in pgbenchctl("provision", "-i", inventory, "-tpackages").stdout
    pgbenchctl("provision", "-i", inventory, "--restore")
    assert int(swappiness.read_text()) == 60


def test_a_sweep_ships_its_files_and_works_on_the_provisioned_mount(host, inventory, tmp_path):
    files = {
        "my {{ 1 }}.conf": "work_mem = 7MB\n",
        "load.sql": "CREATE TABLE t (n int);\n\\copy t from program 'zcat rows.gz'\n",
        "sum.sql": "SELECT 1 / (sum(n) = 6)::int FROM t;\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "rows.gz").write_bytes(gzip.compress(b"1\n2\n3\n"))
    words = ("--config=default", "--config=my {{ 1 }}.conf", "--setup=load.sql", "--data=rows.gz")
    done = pgbenchctl(
        *("sweep", "18.4", *TINY, *words, "--script=sum.sql", "-i", inventory, "--out=run"),
        *("--cpu=0", "-ebench_tuning_turbo=false"),
        cwd=tmp_path,
    )
    assert "Host:       one, 3 rounds" in done.stdout
    assert pgbenchctl("report", tmp_path / "run", cwd=tmp_path).stdout == done.stdout
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert report["tests"][0]["results"][1]["interval"]
    assert report["arms"][1]["settings"]["work_mem"] == "7MB"
    assert (report["host"]["hostname"], report["host"]["storage"]["mount_point"]) == ("one", MOUNT)
    assert report["host"]["tuning"]["swappiness"]
    assert report["host"]["core"]["cpu"] == 0
    assert "The inventory asks for bench_tuning_turbo: off" in codes(report)["tuning-unmet"]
    assert " trimmed" in (tmp_path / "run/hosts/one/plan-001/runner.log").read_text()


@runs(TWINS)
def test_a_steady_run_at_a_rate_passes_whole_cycles_on_the_host(host, inventory, tmp_path):
    (tmp_path / "load.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, 1000) n, 0 v;")
    (tmp_path / "all.sql").write_text("UPDATE t SET v = v + 1;")
    shutil.copy(inventory, tmp_path / "hosts.yml")
    settings = ("--set=max_wal_size=4MB", "--set=min_wal_size=2MB", *LEAN)
    workload = ("--setup=load.sql", "--script=all.sql", "--rate=20", "--schedule=steady")
    words = ("--rounds=1", "--seconds=1", "--out=run")
    TWINS.run(pgbenchctl, *settings, *workload, *words, cwd=tmp_path)
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert report["host"]["hostname"] == "one"
    (mean,) = (row for row in report["tests"] if row["latency"] == "mean")
    assert mean["results"][1]["ratio"]
    assert all(result["by_second"][0]["checkpoint_ends"] for result in mean["results"])


def test_logged_values_reach_the_host_and_stay_out_of_its_results(host, inventory, tmp_path):
    (tmp_path / "load.sql").write_text("CREATE TABLE t AS SELECT reverse('terces') AS word;")
    (tmp_path / "log").write_text("LOG:  statement: SELECT * FROM t WHERE word = 'secret'\n")
    words = ("--setup=load.sql", "--queries=log", "--rounds=1", "-i", inventory, "--out=run")
    pgbenchctl("sweep", "18.4", "--profile=smoke", *words, cwd=tmp_path)
    (test,) = json.loads((tmp_path / "run/report.json").read_text())["tests"]
    assert test["results"][0]["metrics"]["rows_per_op"] == 1
    files = (path for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert {path.parent.name for path in files if b"secret" in path.read_bytes()} == {"private"}


@needs_build_tools
def test_a_source_tree_is_shipped_with_an_inventory_saved_on_windows(host, inventory, tmp_path):
    write_tree(tmp_path / "tree")
    (tmp_path / "hosts.yml").write_text(inventory.read_text(), encoding="utf-16", newline="\r\n")
    planned = pgbenchctl("sweep", "tree", "-i", "hosts.yml", "--dry-run", cwd=tmp_path).stdout
    assert planned.startswith("On one")
    assert "(to compile)" in planned


def test_a_sweep_refuses_storage_that_is_not_mounted(host, inventory, tmp_path):
    host.run(f"umount {MOUNT}")
    try:
        done = pgbenchctl(*SWEEP, "-i", inventory, "--out", tmp_path / "run", status=2)
        assert not host.run(f"ls -A {MOUNT}")
    finally:
        host.run(f"mount {MOUNT}")
    assert f"one: the provisioned storage is not mounted on {MOUNT}" in done.stderr
    assert not (tmp_path / "run").exists()


def test_an_unknown_host_key_is_refused(host, tmp_path):
    inventory = write_inventory(tmp_path / "hosts.yml", [host])
    unknown = f"-e=ansible_ssh_common_args='-o UserKnownHostsFile={tmp_path}/known'"
    done = pgbenchctl("provision", "-i", inventory, unknown, status=2, stdin=subprocess.DEVNULL)
    assert "Host key verification failed" in done.stderr
    assert not (tmp_path / "known").exists()


@pytest.mark.parametrize("role", ["bench_packages", "bench_host"])
def test_molecule(role, host, inventory):
    run_scenario(role, PGBENCHCTL_TEST_INVENTORY=inventory)
