"""Only time that the kernel shows others to have taken is stolen, whatever a slice's length."""

import gzip
import os
import platform
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from pgbenchctl.runner.host import cores
from pgbenchctl.runner.host.facts import sees_the_hypervisor
from pgbenchctl.runner.host.stolen_time import Clocks, metering, stolen_ns

QUIET = {
    "wall": 1000,
    "core": 1000,
    "client_cpu": 300,
    "backend_cpu": 700,
    "helpers_cpu": 0,
    "client_queued": 200,
    "backend_queued": 300,
}
# For each line that it reads, this runs that line and answers.
BACKEND = """
import os, time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
while True:
    exec(input())
    print(flush=True)
"""


@pytest.mark.parametrize(
    ("changes", "timed", "stolen"),
    [
        ({}, 1000, 0),
        # The server slept, or computed for longer.
        ({"wall": 21_000, "core": 21_000}, 21_000, 0),
        ({"wall": 5000, "core": 5000, "backend_cpu": 4700, "client_queued": 4200}, 5000, 0),
        # The hypervisor took 4000, which the waiting backend counts too. It also slept for 2000.
        ({"wall": 7000, "core": 3000, "backend_queued": 4300}, 7000, 4000),
        # Another program took 4000, or else the server's own WAL writer did.
        ({"wall": 5000, "core": 5000, "backend_queued": 4300}, 5000, 4000),
        ({"wall": 5000, "core": 5000, "backend_queued": 4300, "helpers_cpu": 4000}, 5000, 0),
        # The backend waited for its own threads.
        ({"wall": 5000, "core": 5000, "backend_cpu": 4700, "backend_queued": 4300}, 5000, 0),
        # Of the 4000, as much as 3500 may have fallen outside the timed part.
        ({"wall": 5000, "core": 1000}, 1500, 500),
    ],
)
def test_the_clocks_decide(changes, timed, stolen):
    assert stolen_ns(Clocks(**QUIET | changes), timed) == stolen


@contextmanager
def running(code):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def metered(line, beside=None, is_the_servers=False, **options):
    """Return the seconds of ten slices that each run the line, and the stolen ones among them."""
    with ExitStack() as held:
        backend = held.enter_context(running(BACKEND))
        other = held.enter_context(running(beside or "input()"))
        postmaster = other if is_the_servers else held.enter_context(running("input()"))
        held.enter_context(
            cores.sharing(cores.choose(None, os.sched_getaffinity(0)), [backend.pid, other.pid])
        )
        backend.stdin.write(b"pass\n")
        backend.stdout.readline()
        meter = held.enter_context(metering({"arm": (postmaster.pid, backend.pid)}, **options))
        total = 0
        for _ in range(10):
            meter.begin("arm")
            began = time.monotonic_ns()
            backend.stdin.write(f"{line}\n".encode())
            backend.stdout.readline()
            taken = time.monotonic_ns() - began
            meter.end("arm", taken)
            total += taken
        return total / 1e9, meter.stolen_seconds().get("arm")


def test_a_busy_neighbour_is_taken_out_and_the_work_and_the_sleep_are_not():
    seconds, stolen = metered("spin(0.02); time.sleep(0.01)", beside="while True: pass")
    assert stolen > 0.05
    assert seconds - stolen == pytest.approx(0.3, rel=0.2)
    assert seconds - stolen > 0.29


def test_a_busy_process_of_the_server_stays_in():
    seconds, stolen = metered("spin(0.02)", beside="while True: pass", is_the_servers=True)
    assert seconds - stolen > 0.3


def test_nothing_is_known_if_the_backend_ran_a_process_of_its_own():
    assert metered("os.system('true')")[1] is None


@pytest.mark.parametrize("schedstat", [None, "0 0 0\n"])
def test_nothing_is_known_on_a_kernel_without_the_figures(tmp_path, schedstat):
    if schedstat:
        (tmp_path / "thread-self").mkdir()
        (tmp_path / "thread-self/schedstat").write_text(schedstat)
    assert metered("pass", proc=tmp_path)[1] is None


@pytest.mark.parametrize(
    ("flags", "steal", "file", "option", "sees"),
    [
        ("sse", 0, "proc/config.gz", "=y", None),
        ("sse hypervisor", 0, "proc/config.gz", "=y", False),
        ("sse hypervisor", 7, "proc/config.gz", "=y", True),
        ("sse hypervisor", 7, f"boot/config-{platform.release()}", "=y", True),
        ("sse", 7, f"boot/config-{platform.release()}", " is not set", False),
    ],
)
def test_the_hypervisor_is_seen_only_if_it_and_the_kernel_tell(
    tmp_path, flags, steal, file, option, sees
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "boot").mkdir()
    (tmp_path / "proc/self/sched").touch()
    (tmp_path / "proc/cpuinfo").write_text(f"flags\t: {flags}\n")
    (tmp_path / "proc/stat").write_text(f"cpu 1 1 1 1 1 1 1 {steal} 0 0\n")
    config = f"CONFIG_PARAVIRT_TIME_ACCOUNTING{option}\n".encode()
    (tmp_path / file).write_bytes(gzip.compress(config) if file.endswith("gz") else config)
    assert sees_the_hypervisor(tmp_path) is sees
