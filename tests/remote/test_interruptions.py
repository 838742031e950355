"""Whatever stops a run, `resume` ends it with no round lost or doubled and no process left."""

import json
import signal
from contextlib import suppress

import psutil
import pytest

from tests.barehosts import bare_host, write_inventory
from tests.end_to_end.commands import codes, in_background, pgbenchctl, wait_for_line
from tests.processes import eventually
from tests.remote.runs import (
    MARKS,
    MOUNT,
    SWEEP,
    assert_whole,
    await_turns,
    left_on,
    runners,
    turns_fetched,
)

pytestmark = MARKS
ROUNDS = 8


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def sweep(host, inventory, run):
    return (*SWEEP, f"--rounds={ROUNDS}", "-i", inventory, "--out", run, "--wait-for-host=0")


def plans(run, name="one"):
    return len(list(run.glob(f"hosts/{name}/plan-*")))


def test_ctrl_c_lets_dpkg_finish(host, inventory):
    hook = host.path("/etc/apt/apt.conf.d/99slow")
    hook.write_text('DPkg::Pre-Invoke {"touch /run/installing; sleep 2";};\n')
    words = ("-i", inventory, "--tags=packages", "-ebench_packages_extra=ed")
    with in_background("provision", *words) as controller:
        assert eventually(host.path("/run/installing").exists, 120)
        controller.send_signal(signal.SIGINT)
        _, errors = controller.communicate(timeout=120)
    hook.unlink()
    assert controller.returncode == 130
    assert "waiting for apt" in errors
    assert host.run("dpkg --audit; dpkg-query -W -f '${Status}' ed") == "install ok installed"


def test_killing_the_controller(sweep, host, run):
    with in_background(*sweep) as controller:
        await_turns(run, 1)
        controller.kill()
    assert eventually(lambda: not runners(host), 120)
    assert len(turns_fetched(run)) < ROUNDS
    pgbenchctl("resume", run)
    assert "resumed" not in codes(assert_whole(run, ROUNDS))
    assert plans(run) == 1


def test_cutting_the_link(sweep, host, run):
    with in_background(*sweep) as controller:
        await_turns(run, 1)
        host.cut_link()
        try:
            output, errors = controller.communicate(timeout=120)
            assert eventually(lambda: not runners(host), 120)
        finally:
            host.restore_link()
    assert controller.returncode == 3
    assert output.startswith("PROVISIONAL")
    assert "pgbenchctl resume" in errors
    pgbenchctl("resume", run)
    assert_whole(run, ROUNDS)
    assert plans(run) == 1


def test_killing_the_runner_mid_round(sweep, host, run):
    with in_background(*sweep) as controller:
        await_turns(run, 2)
        assert eventually(lambda: "postgres" in host.run("ps -eo comm"))
        for process in runners(host):
            # The worker ends with its supervisor, so it may be gone by now.
            with suppress(psutil.NoSuchProcess):
                process.kill()
        _, errors = controller.communicate(timeout=120)
    assert controller.returncode == 3
    assert "one: the runner was killed" in errors
    before = {file: file.read_bytes() for file in run.glob("hosts/one/*/samples/*")}
    pgbenchctl("resume", run)
    assert "resumed" in codes(assert_whole(run, ROUNDS))
    assert all(file.read_bytes() == content for file, content in before.items())


def test_a_full_disk_drops_only_the_serial_arm_that_met_it(sweep, host, run):
    with in_background(*sweep, "--schedule=serial", "--rounds=3", "--seconds=1") as controller:
        await_turns(run, 1)
        fill = f"while fallocate -l $size $(mktemp -p {MOUNT}); do :; done"
        try:
            host.run(f"for size in 256M 16M 1M; do {fill}; done")
            _, errors = controller.communicate(timeout=120)
        finally:
            host.run(f"rm {MOUNT}/tmp.*")
    assert controller.returncode == 3
    assert "the disk under the work directory is full" in errors
    assert 1 <= len(turns_fetched(run)) < 6
    pgbenchctl("resume", run)
    assert_whole(run, 3)


def test_detach_status_hang_up_and_cancel(sweep, host, run):
    assert pgbenchctl(*sweep, "--rounds=999", "--detach").stdout == f"{run}\n"
    try:
        third_round = "*/*/plan-001/samples/*3-*.jsonl"
        assert eventually(lambda: list(host.path(MOUNT).glob(third_round)), 60)
        so_far = pgbenchctl("status", run, "--report", "--format=json")
        assert "one: running" in so_far.stderr
        assert json.loads(so_far.stdout)["provisional"]
        with in_background("resume", run) as follower:
            wait_for_line(follower, "round ")
            status = json.loads(pgbenchctl("status", run, "--format=json").stdout)
            assert status["state"] == "running"
            follower.send_signal(signal.SIGHUP)
            assert follower.wait(timeout=60) == 130
        assert runners(host)
    finally:
        # Left running, it would hold the host for every later test.
        cancelled = pgbenchctl("cancel", run)
    assert cancelled.stdout.startswith("PROVISIONAL")
    assert pgbenchctl("status", run).stdout.startswith("one: cancelled")


def test_two_hosts_share_a_sweep_and_it_survives_losing_one(host, tmp_path, run):
    work_dir = "/var/tmp/work"
    with bare_host("two", like=host) as other:
        fast = {"ansible_ssh_args": "-o ServerAliveInterval=1", "ansible_timeout": 5}
        inventory = write_inventory(tmp_path / "hosts.yml", [host, other], **fast)
        words = ("--rounds=12", "-i", inventory, "--work-dir", work_dir, "--wait-for-host=0")
        with in_background(*SWEEP, *words, "--out", run, "--format=json") as controller:
            await_turns(run, 1, "two")
            other.power_off()
            output, errors = controller.communicate(timeout=180)
        assert controller.returncode == 3
        assert "error: two: cannot reach it" in errors or "error: two: the connection" in errors
        one, two = (host["rounds"] for host in json.loads(output)["hosts"])
        assert one == [1, 2, 3, 4, 5, 6]
        assert two[0] == 7
        assert json.loads(output)["rounds"] == one + two

        without = write_inventory(tmp_path / "fewer.yml", [host])
        so_far = pgbenchctl("status", run, "--report", "-i", without, status=3)
        assert "two: it is not in the group" in so_far.stderr
        assert so_far.stdout.startswith("PROVISIONAL")

        # It restarts while we wait, with a dead runner's files on its disk.
        with in_background("resume", run, "--wait-for-host=120") as follower:
            wait_for_line(follower, "two: lost")
            other.boot()
            assert "by host" in follower.communicate(timeout=180)[0]
        assert follower.returncode == 0
        report = assert_whole(run, 12)
        assert all(host["tests"][0]["results"][1]["interval"] for host in report["hosts"])
        assert (plans(run), plans(run, "two")) == (1, 2)
        assert eventually(lambda: not left_on(host, work_dir) + left_on(other, work_dir))
