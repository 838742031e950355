import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.support import FEW_BUFFERS, LEAN, SMALLEST, Sweep
from tests.end_to_end.commands import (
    TINY,
    codes,
    direct,
    direct_in_background,
    in_background,
    samples_of,
    wait_for_line,
)
from tests.processes import alive, eventually, matching, postmasters, processes_in

pytestmark = pytest.mark.slow
ENDLESS = ("18.4", "18.4", *TINY, "--tests=point-query", "--tests=insert", "--rounds=999")


def runner_pid(cache):
    return int(next(cache.glob("work/*/runner.lock")).read_text())


def is_stopped(process):
    return process.status() == psutil.STATUS_STOPPED


def shared_memory_files(cache):
    """Return the servers' files in /dev/shm. A server that ends meanwhile has none."""
    mapped = set()
    for postmaster in postmasters(cache):
        with suppress(psutil.Error):
            mapped |= {region.path for region in postmaster.memory_maps()}
    return [Path(path) for path in mapped if path.startswith("/dev/shm/")]


@pytest.mark.parametrize(("fault", "clients"), [("error_on", 1), ("crash_on", 1), ("crash_on", 2)])
def test_a_failing_test_is_marked_and_the_rest_is_kept(tmp_path, planted, fault, clients):
    vary = (f"--vary=planted.{fault}=", f"--vary=planted.{fault}=SUM(k)")
    tests = ("--tests=read-only-sum", "--tests=point-query", "--tests=insert")
    words = ("18.4", planted, *vary, *tests, *TINY, f"--clients={clients}", "--out", tmp_path)
    direct("sweep", *words, status=3)
    run = Sweep(tmp_path, 0)
    assert run.compared["read-only-sum"]["verdict"] == "failed"
    assert run.compared["read-only-sum"]["samples"] == [None] * 3
    assert all(run.report["tests"][1]["results"][0]["samples"])
    assert run.compared["point-query"]["interval"]
    assert run.compared["insert"]["interval"]
    cause = "planted error" if fault == "error_on" else "server"
    assert cause in codes(run.report)["test-failed"]


def test_ctrl_c_stops_everything_and_reports_the_finished_rounds(tmp_path, cache):
    with in_background(
        "sweep", *ENDLESS, "--clients=2", "--format=json", "--out", tmp_path
    ) as sweep:
        wait_for_line(sweep, "round ")
        assert eventually(
            lambda: list(cache.glob("work/*/plan-001/samples/round-0003*.jsonl")), 180
        )
        runner = psutil.Process(runner_pid(cache))
        family = [runner, *runner.children(recursive=True)]
        for _ in range(2):
            os.killpg(sweep.pid, signal.SIGINT)
        wait_for_line(sweep, "stopping")
        os.killpg(sweep.pid, signal.SIGINT)
        output, errors = sweep.communicate(timeout=120)
    assert sweep.returncode == 130, errors
    report = json.loads(output)
    assert report["provisional"]
    of_tests = [sample for sample in samples_of(tmp_path) if sample["test"] != "drain"]
    assert len(of_tests) == len(report["rounds"]) * 2 * 2
    assert report["tests"][0]["results"][1]["interval"]
    assert not alive(family)
    assert not Path(report["arms"][0]["settings"]["unix_socket_directories"]).parent.exists()


@pytest.mark.parametrize("moment", ["Install the servers", "s] start the runner", "s] loading"])
def test_ctrl_c_before_any_round(tmp_path, moment):
    # Only Ansible's own output names a task that has nothing to do.
    words = ("18.4", "--rows=5M", FEW_BUFFERS, "--verbose", "--out", tmp_path)
    with in_background("sweep", *words) as sweep:
        wait_for_line(sweep, moment)
        children = psutil.Process(sweep.pid).children(recursive=True)
        os.killpg(sweep.pid, signal.SIGINT)
        output, errors = sweep.communicate(timeout=120)
    assert (sweep.returncode, output) == (130, ""), errors
    assert "Traceback" not in errors
    assert not alive(children)


def test_ctrl_c_while_a_backend_is_suspended_leaks_no_shared_memory(tmp_path, cache):
    words = ("18.4", "18.4", "--rows=100k", "--tests=scan", "--seconds=60", *LEAN)
    with direct_in_background("sweep", *words, "--out", tmp_path) as sweep:
        wait_for_line(sweep, "round 1")
        assert eventually(lambda: matching(processes_in(cache), is_stopped), 180)
        files = shared_memory_files(cache)
    assert sweep.returncode == 130
    assert files
    assert not any(file.exists() for file in files)


def test_a_killed_runner_takes_its_servers_along_and_keeps_its_rounds(tmp_path, cache):
    with in_background("sweep", *ENDLESS, "--out", tmp_path) as sweep:
        assert eventually(
            lambda: list(cache.glob("work/*/plan-001/samples/round-0002*.jsonl")), 180
        )
        os.kill(runner_pid(cache), signal.SIGKILL)
        output, errors = sweep.communicate(timeout=120)
    assert sweep.returncode == 3, errors
    assert output.startswith("PROVISIONAL")


def test_two_sweeps_never_measure_at_once(tmp_path):
    with direct_in_background("sweep", *ENDLESS, "--out", tmp_path / "1") as first:
        wait_for_line(first, "round ")
        with direct_in_background("sweep", "18.4", *SMALLEST, "--out", tmp_path / "2") as second:
            wait_for_line(second, "waiting for another sweep")
            assert "a sweep is running" in direct("clean", status=2).stderr
            first.terminate()
            first.communicate(timeout=120)
            second.communicate(timeout=120)
    assert (first.returncode, second.returncode) == (130, 0)
    one, two = (Sweep(tmp_path / name, 0).from_host("status.json") for name in "12")
    assert one["ended"] <= two["started"]


def test_no_other_user_or_machine_can_reach_a_server(tmp_path, cache, prefix, as_root):
    with direct_in_background(
        "sweep", "18.4", *SMALLEST, "--seconds=60", "--out", tmp_path
    ) as sweep:
        wait_for_line(sweep, "round 1")
        socket = eventually(lambda: next(cache.glob("work/*/sockets/slot-*/.s.PGSQL.*[0-9]"), None))
        (postmaster,) = eventually(lambda: postmasters(cache))
        assert postmaster.username() == "pgbenchctl"
        assert not postmaster.net_connections("inet")
        address = ["-h", socket.resolve().parent, "-p", socket.suffix[1:], "-U", "pgbenchctl"]
        psql = [prefix / "bin/psql", "-X", *address, "postgres", "-c", "SELECT 1"]
        assert eventually(lambda: subprocess.run(psql, capture_output=True).returncode == 0)
        stranger = subprocess.run(psql, user="nobody", group=65534, capture_output=True, cwd="/")
        assert b"Permission denied" in stranger.stderr
