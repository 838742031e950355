"""The published protocol on the real sysbench."""

import os
import re
import signal
import threading

import psycopg
import pytest

from benchmarks.servers import open_workspace, running_server
from benchmarks.support import Sweep
from pgbenchctl.engines.sysbench.driver.process import free_port
from pgbenchctl.runner.cluster.server import LOOPBACK, SUPERUSER
from tests.end_to_end.commands import (
    TINY,
    codes,
    direct,
    direct_in_background,
    pgbenchctl,
    samples_of,
    sweep,
    wait_for_line,
)
from tests.paths import EXAMPLES
from tests.processes import alive, postmasters

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sysbench")]
ENGINE = ("--engine=sysbench", *TINY, "--seconds=0.02")
PUBLISHED = EXAMPLES / "published"


def raw(run, turn="round-0001-arm-01"):
    return run.path / "hosts/localhost/plan-001/raw" / turn


def test_a_published_study_runs_small_in_order_on_one_server_start(tmp_path):
    words = ("-f", PUBLISHED / "17-18-19.yml", "17.10", "18.4", *TINY, "--seconds=0.02")
    run = sweep(tmp_path, *map(str, words), "--set=log_checkpoints=on")
    assert run.report["client"].startswith("sysbench 1.")
    assert len(run.report["tests"]) == 32
    assert all(result["interval"] and result["plans"] for result in run.compared.values())
    assert all(result["relative_metrics"]["cpu_us_per_op"] != 0 for result in run.compared.values())
    assert run.report["arms"][0]["settings"]["autovacuum"] == "on"
    turn = [
        sample
        for sample in samples_of(run.path)
        if (sample["round"], sample["arm"]) == (1, "17.10")
    ]
    order = [sample["test"] for sample in sorted(turn, key=lambda sample: sample["began"])]
    assert (order[0], order[8], order[-2:]) == ("update-inlist", "scan", ["delete", "insert"])
    assert (raw(run) / "sb.o.scan.warmpre.range100.pk1.dop1").exists()
    log = (raw(run).parents[1] / "logs/arm-01.log").read_text()
    last_start = log.rpartition("ready to accept connections")[2]
    assert len(re.findall(r"checkpoint starting: (immediate|fast) force", last_start)) == 2


def test_the_warm_up_is_left_out_and_the_hardware_agrees_with_vmstat(tmp_path):
    tests = ("--tests=point-query.pre", "--suite=sysbench42")
    run = sweep(tmp_path, "18.4", *ENGINE, *tests, "--seconds=3", "--rounds=1")
    (result,) = run.report["tests"][0]["results"]
    printed = (raw(run) / "sb.o.point-query.pre.range100.pk1.dop1").read_text()
    warm_up, final = re.findall(r"queries: +(\d+) +\(([\d.]+)", printed)
    (sample,) = samples_of(run.path)
    assert (sample["work"], result["value"]) == pytest.approx((int(final[0]), float(final[1])))
    assert int(warm_up[0]) > 0
    assert sample["seconds"] == pytest.approx(3, abs=0.5)

    _, header, *lines = map(str.split, (raw(run) / "vmstat.txt").read_text().splitlines())
    switches = sorted(int(line[header.index("cs")]) for line in lines[1:][-4:])
    per_second = result["metrics"]["context_switches_per_op"] * result["value"]
    assert switches[0] / 2 < per_second < switches[-1] * 2
    assert "avg-cpu" in (raw(run) / "iostat.txt").read_text()
    assert "cpu/o" in direct("report", run.path, "--hardware").stdout


@pytest.mark.parametrize(
    ("fault", "said"),
    [("error_on", "FATAL: .*planted error"), ("crash_on", "terminated by signal")],
)
def test_a_fatal_fails_its_step_and_the_others_are_kept(tmp_path, planted, fault, said):
    vary = (f"--vary=planted.{fault}=", f"--vary=planted.{fault}=SUM(k)")
    tests = ("--tests=update-one", "--tests=read-only-sum", "--tests=delete", "--rounds=1")
    direct("sweep", "18.4", planted, *vary, *tests, *ENGINE, "--out", tmp_path, status=3)
    run = Sweep(tmp_path, 0)
    failed = run.compared["read-only-sum"]
    assert failed["verdict"] == "failed"
    assert re.search(said, failed["error"])
    assert "The server's log ends" in failed["error"]
    assert run.compared["update-one"]["ratio"]
    assert run.compared["delete"]["ratio"]
    assert "read-only-sum" in codes(run.report)["sequence-broken"]


def test_a_crash_is_waited_out_when_the_postmaster_is_slow_to_see_it(prefix):
    port = free_port()
    with open_workspace() as workspace, running_server(workspace, prefix, "", port) as server:
        (server.data / "pg_hba.conf").write_text("local all all trust\nhost all all all trust\n")
        server.query("SELECT pg_reload_conf()")
        # The postmaster handles the reload before it takes this connection.
        server.upkeep_connection().finish()
        with psycopg.connect(host=LOOPBACK, port=port, user=SUPERUSER, dbname="postgres") as client:
            os.kill(server.pid, signal.SIGSTOP)
            late = threading.Timer(0.5, os.kill, (server.pid, signal.SIGCONT))
            late.start()
            os.kill(client.info.backend_pid, signal.SIGKILL)
            server.recover()
            late.join()
        assert "automatic recovery" in server.log()
        assert server.query("SELECT 1") == [["1"]]


def test_ignored_errors_and_missed_deletes_are_shown(tmp_path):
    conflicts = ("--set=default_transaction_isolation=serializable", "--clients=4", "--rows=100")
    tests = ("--tests=update-one", "--tests=delete", "--seconds=0.3", "--rounds=1")
    run = sweep(tmp_path, "18.4", *ENGINE, *conflicts, *tests)
    (result,) = run.report["tests"][1]["results"]
    assert f"{result['metrics']['ignored_errors']:,}" in codes(run.report)["ignored-errors"]
    assert "delete" in codes(run.report)["deletes-missed"]


def test_a_sysbench_that_is_missing_or_cannot_connect_is_refused(tmp_path, open_path):
    words = ("sweep", "18.4", *ENGINE, "--out", tmp_path / "run")
    absent = direct(*words, "--sysbench", open_path / "absent", status=2)
    assert "the host has no program" in absent.stderr
    (open_path / "sysbench").write_text('#!/bin/sh\nPGPASSWORD=wrong exec sysbench "$@"\n')
    (open_path / "sysbench").chmod(0o755)
    refused = pgbenchctl(*words, "--sysbench", open_path / "sysbench", status=2)
    assert "cannot connect to arm 18.4" in refused.stderr
    assert "password authentication failed" in refused.stderr
    assert not (tmp_path / "run").exists()


def test_its_port_needs_a_password_and_a_cancel_leaves_nothing(tmp_path, cache):
    with direct_in_background(
        "sweep", "18.4", *ENGINE, "--seconds=600", "--out", tmp_path
    ) as running:
        wait_for_line(running, "18.4, point-query.warm")
        (postmaster,) = postmasters(cache)
        family = postmaster.parent().children()
        (address,) = (connection.laddr for connection in postmaster.net_connections("tcp"))
        assert address.ip == "127.0.0.1"
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(host=address.ip, port=address.port, user="pgbenchctl")
    assert len(family) >= 3
    assert not alive(family)
