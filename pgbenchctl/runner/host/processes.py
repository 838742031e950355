"""This module finds and measures Linux processes, and makes sure that none outlives us."""

import contextlib
import ctypes
import os
import re
import resource
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from pgbenchctl.runner.host import cgroups, sysfiles

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
# This is longer than the 5 s that a postmaster gives its own children.
_GRACE_SECONDS = 15
_SWITCHES = re.compile(rb"voluntary_ctxt_switches:\s+(\d+)")
_PUNCH_HOLE_KEEP_SIZE = 3
_libc = ctypes.CDLL(None)
T = TypeVar("T")


def die_with_parent(parent: int, signal_number: int = signal.SIGKILL) -> None:
    """Have this new process get the signal when its parent ends. Read `parent` before the fork."""
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal_number), 0, 0, 0)
    # The kernel sends nothing for a parent that ended between the fork and the request.
    if os.getppid() != parent:
        os._exit(1)


def discard_start(descriptor: int, size: int) -> None:
    """Free the first bytes of a file that another process appends to, if its filesystem can."""
    _libc.fallocate(descriptor, _PUNCH_HOLE_KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(size))


def adopt_orphans() -> None:
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _stat(pid: int | str) -> list[bytes]:
    """Return the fields of /proc/PID/stat that follow the command name."""
    # pathlib is too slow, since this runs for every process before and after every test.
    descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
    try:
        return os.read(descriptor, 4096).rpartition(b")")[2].split()
    finally:
        os.close(descriptor)


def state(pid: int) -> str:
    """Return R for running or runnable, S for asleep and so on, or "" if the process is gone."""
    try:
        return _stat(pid)[0].decode()
    except (OSError, IndexError):
        return ""


def server_children(pid: int) -> list[int]:
    """List the children of a single-threaded process, quickly if the kernel keeps that list."""
    try:
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()))
    except OSError:
        return children(pid)


def children(parent: int) -> list[int]:
    found = []
    for entry in os.scandir("/proc"):
        if entry.name.isdigit():
            with contextlib.suppress(OSError, IndexError):
                if int(_stat(entry.name)[1]) == parent:
                    found.append(int(entry.name))
    return found


def send_signal(pid: int, number: int) -> None:
    """Send a signal to a process that may have ended."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def await_ends(backends: list[int]) -> None:
    """Wait for backends to end, which puts their statistics and CPU time in the totals."""
    deadline = time.monotonic() + 2 * _GRACE_SECONDS
    while any(map(state, backends)) and time.monotonic() < deadline:
        time.sleep(0.001)


def end_descendants() -> None:
    """End every descendant of a process that has called `adopt_orphans`.

    SIGQUIT comes first, because it lets a postmaster give back its shared memory.
    """
    deadline = time.monotonic() + _GRACE_SECONDS
    asked: set[int] = set()
    while pids := children(os.getpid()):
        for pid in pids:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
            elif pid not in asked:
                asked.add(pid)
                os.kill(pid, signal.SIGQUIT)
                # A backend may have been suspended between two of its slices.
                for backend in children(pid):
                    send_signal(backend, signal.SIGCONT)
            os.waitpid(pid, os.WNOHANG)
        time.sleep(0.01)


@contextlib.contextmanager
def real_time_priority() -> Iterator[None]:
    """During the block, let this process take its core as soon as it wakes, if we may.

    Linux may otherwise leave a busy process there until its next tick, which can be 4 ms away.
    """
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    try:
        yield
    finally:
        os.sched_setscheduler(0, policy, priority)


def cpu_ns(pid: int) -> int:
    """Return a process's CPU time, or 0 if it is gone."""
    try:
        # This is the id that clock_getcpuclockid(3) would return.
        return time.clock_gettime_ns((~pid << 3) | 2)
    except OSError:
        return 0


def cpu_seconds(pid: int) -> float:
    return cpu_ns(pid) / 1e9


def reaped_faults(pid: int) -> int:
    """Count the page faults of a process's ended children. Even the shortest child has some."""
    return int(_stat(pid)[8])


def reaped_cpu_seconds(pid: int) -> float:
    user, system = _stat(pid)[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def context_switches(pid: int) -> int:
    """Count the switches of all threads of a process, or return 0 if it is gone."""
    count = 0
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            count += sum(map(int, _SWITCHES.findall((thread / "status").read_bytes())))
    return count


def own_context_switches() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_nvcsw + usage.ru_nivcsw


def numbers_in(path: Path) -> dict[str, int]:
    """Read a /proc file of lines like `name: 123 kB`, with sizes in bytes. It may be missing."""
    lines = [line.split() for line in (sysfiles.read(path) or "").splitlines()]
    return {
        words[0].rstrip(":"): int(words[1]) * (1024 if words[-1] == "kB" else 1)
        for words in lines
        if len(words) > 1 and words[1].isdigit()
    }


def in_threads(chore: Callable[[T], object], items: Sequence[T]) -> None:
    """Do a chore that mostly waits for all items at once, as far as the host has cores.

    The chore must not use `Workspace.spawn`, whose Python after the fork is unsafe among threads.
    """
    with ThreadPoolExecutor(cgroups.usable_cpus()) as pool:
        list(pool.map(chore, items))
