"""This module measures how long others kept a client and its backend off the core that they share.

It counts only what the kernel's own clocks prove, and never judges by a slice's length:

- The scheduler's clock for a core stands still while the hypervisor runs something else.
- A process that waited for the core for longer than all of its arm's processes ran, waited for
  another program.

A process that sleeps for IO, a lock or a timer moves neither clock, so that time stays in.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.runner.host import processes

_CORE_CLOCK = re.compile(rb"se\.exec_start\s*:\s*(\d+)\.(\d{6})")


@dataclass(slots=True)
class Clocks:
    """Clocks are running totals in nanoseconds, or their growth over a slice."""

    wall: int = 0
    core: int = 0
    client_cpu: int = 0
    backend_cpu: int = 0
    # This is the CPU time of the server's other processes.
    helpers_cpu: int = 0
    # These two are the time that a process was ready to run, but did not have the core.
    client_queued: int = 0
    backend_queued: int = 0


def stolen_ns(grown: Clocks, timed_ns: int) -> int:
    """Return the least that others can have taken from the timed part of a slice."""
    by_hypervisor = grown.wall - grown.core
    queued = max(grown.client_queued - grown.backend_cpu, grown.backend_queued - grown.client_cpu)
    by_programs = queued - grown.helpers_cpu
    not_ours = grown.wall - grown.client_cpu - grown.backend_cpu
    # A queued process may have waited for the hypervisor too, so the two must not be added.
    stolen = min(not_ours, max(by_hypervisor, by_programs))
    untimed_ns = grown.wall - timed_ns
    return max(0, stolen - untimed_ns)


def _queued_ns(schedstat: int) -> int:
    return int(os.pread(schedstat, 128, 0).split()[1])


@dataclass(frozen=True)
class _Arm:
    postmaster: int
    backend: int
    schedstat: int
    helpers: list[int]
    family: tuple[object, ...]


def _family(postmaster: int, backend: int) -> tuple[object, ...]:
    """Return a value that changes whenever the server starts or ends a process."""
    return tuple(
        (processes.server_children(pid), processes.reaped_faults(pid))
        for pid in (postmaster, backend)
    )


class Meter:
    """A Meter is told of each slice. This one has no evidence, and so knows of no stolen time."""

    def begin(self, arm: str) -> None:
        return

    def end(self, arm: str, timed_ns: int) -> None:
        return

    def stolen_seconds(self) -> dict[str, float]:
        """Return the total of each arm, or nothing if that of any arm is unknown."""
        return {}


class _KernelMeter(Meter):
    """A _KernelMeter reads the kernel's clocks around each slice of this thread, the client."""

    def __init__(self, arms: dict[str, tuple[int, int]], files: ExitStack, proc: Path) -> None:
        def opened(name: str) -> int:
            return files.enter_context((proc / name).open("rb", buffering=0)).fileno()

        self._schedstat = opened("thread-self/schedstat")
        self._sched: int | None = None
        with suppress(FileNotFoundError):
            self._sched = opened("thread-self/sched")
        self._arms = {
            arm: _Arm(
                postmaster,
                backend,
                opened(f"{backend}/schedstat"),
                [postmaster, *(set(processes.server_children(postmaster)) - {backend})],
                _family(postmaster, backend),
            )
            for arm, (postmaster, backend) in arms.items()
        }
        self._before = Clocks()
        self._last_ended = time.monotonic_ns()
        self._stolen_ns: Counter[str] = Counter()

    def _read_cpu(self, arm: _Arm, clocks: Clocks) -> None:
        clocks.helpers_cpu = sum(map(processes.cpu_ns, arm.helpers))
        clocks.backend_cpu = processes.cpu_ns(arm.backend)
        # Reading our own CPU time also brings the core's clock up to date.
        clocks.client_cpu = time.thread_time_ns()
        found = self._sched and _CORE_CLOCK.search(os.pread(self._sched, 256, 0))
        clocks.core = int(found[1] + found[2]) if found else time.monotonic_ns()

    def _read_queues(self, arm: _Arm, clocks: Clocks) -> None:
        clocks.client_queued = _queued_ns(self._schedstat)
        # A backend that has crashed fails its slice anyway.
        with suppress(ProcessLookupError):
            clocks.backend_queued = _queued_ns(arm.schedstat)

    def begin(self, arm: str) -> None:
        # `end` reads in the opposite order, so that a delay between two reads cannot add evidence.
        self._read_cpu(self._arms[arm], self._before)
        self._before.wall = time.monotonic_ns()
        self._read_queues(self._arms[arm], self._before)

    def end(self, arm: str, timed_ns: int) -> None:
        before, now = self._before, Clocks()
        self._read_queues(self._arms[arm], now)
        now.wall = time.monotonic_ns()
        self._read_cpu(self._arms[arm], now)
        # The kernel counts a wait when it ends, and the backend's may have begun before the slice.
        waited_before = before.wall - self._last_ended
        grown = Clocks(
            wall=now.wall - before.wall,
            core=now.core - before.core,
            client_cpu=now.client_cpu - before.client_cpu,
            backend_cpu=now.backend_cpu - before.backend_cpu,
            helpers_cpu=now.helpers_cpu - before.helpers_cpu,
            client_queued=now.client_queued - before.client_queued,
            backend_queued=now.backend_queued - before.backend_queued - waited_before,
        )
        self._stolen_ns[arm] += stolen_ns(grown, timed_ns)
        self._last_ended = now.wall

    def stolen_seconds(self) -> dict[str, float]:
        # A process that we did not watch may have been the one that the others waited for.
        with suppress(FileNotFoundError, ProcessLookupError):
            arms = self._arms.values()
            if all(arm.family == _family(arm.postmaster, arm.backend) for arm in arms):
                return {arm: self._stolen_ns[arm] / 1e9 for arm in self._arms}
        return {}


@contextmanager
def metering(arms: dict[str, tuple[int, int]], proc: Path = Path("/proc")) -> Iterator[Meter]:
    """Yield a meter for these arms. Each has the pids of its postmaster and its backend."""
    with ExitStack() as files:
        meter = Meter()
        with suppress(OSError):
            # A kernel that does not keep these figures prints zeros.
            if (proc / "thread-self/schedstat").read_text().split()[2] != "0":
                meter = _KernelMeter(arms, files, proc)
        yield meter
