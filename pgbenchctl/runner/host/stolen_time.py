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


@dataclass(frozen=True, kw_only=True)
class Clocks:
    """Clocks say by how many nanoseconds each of the kernel's clocks went on during a slice."""

    wall: int
    core: int
    client_cpu: int
    backend_cpu: int
    # This is the CPU time of the server's other processes.
    helpers_cpu: int
    # These two are the time that a process was ready to run, but did not have the core.
    client_queued: int
    backend_queued: int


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


def _queued_ns(schedstat: bytes) -> int:
    return int(schedstat.split()[1])


def _core_ns(sched: bytes) -> int | None:
    found = _CORE_CLOCK.search(sched)
    return int(found[1] + found[2]) if found else None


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


class _Arm:
    """An _Arm has the processes of one server."""

    def __init__(self, postmaster: int, backend: int, schedstat: int) -> None:
        self.backend, self.schedstat = backend, schedstat
        self._postmaster = postmaster
        self._family = _family(postmaster, backend)
        self._helpers = [postmaster, *(set(processes.server_children(postmaster)) - {backend})]
        self._helpers_cpu = sum(map(processes.cpu_ns, self._helpers))

    def new_helpers_cpu(self) -> int:
        """Return the helpers' CPU time since the last call, which is at least that of a slice."""
        before, self._helpers_cpu = self._helpers_cpu, sum(map(processes.cpu_ns, self._helpers))
        return self._helpers_cpu - before

    def has_the_same_processes(self) -> bool:
        return self._family == _family(self._postmaster, self.backend)


class _KernelMeter(Meter):
    """A _KernelMeter reads the kernel's clocks around each slice of this thread, the client.

    It runs a thousand times a second, so it parses nothing unless some time is unaccounted for.
    """

    def __init__(self, arms: dict[str, tuple[int, int]], files: ExitStack, proc: Path) -> None:
        def opened(path: Path) -> int:
            return files.enter_context(path.open("rb", buffering=0)).fileno()

        sched = proc / "thread-self/sched"
        self._sched = opened(sched if sched.exists() else Path(os.devnull))
        self._schedstat = opened(proc / "thread-self/schedstat")
        self._arms = {
            arm: _Arm(postmaster, backend, opened(proc / f"{backend}/schedstat"))
            for arm, (postmaster, backend) in arms.items()
        }
        self._last_ended = time.monotonic_ns()
        self._stolen_ns: Counter[str] = Counter()

    def _read_queues(self, arm: _Arm) -> tuple[bytes, bytes]:
        try:
            return os.pread(self._schedstat, 128, 0), os.pread(arm.schedstat, 128, 0)
        except ProcessLookupError:
            # The backend has crashed, which fails its slice.
            return b"0 0", b"0 0"

    def begin(self, arm: str) -> None:
        # `end` reads in the opposite order, so that a delay between two reads adds no evidence.
        own = self._arms[arm]
        self._backend_cpu = processes.cpu_ns(own.backend)
        # Reading our own CPU time also brings the core's clock up to date.
        self._client_cpu = time.thread_time_ns()
        self._core = os.pread(self._sched, 256, 0)
        self._began = time.monotonic_ns()
        self._queues = self._read_queues(own)

    def end(self, arm: str, timed_ns: int) -> None:
        own = self._arms[arm]
        queues = self._read_queues(own)
        ended = time.monotonic_ns()
        client_cpu = time.thread_time_ns() - self._client_cpu
        backend_cpu = processes.cpu_ns(own.backend) - self._backend_cpu
        gap, self._last_ended = self._began - self._last_ended, ended
        if timed_ns <= client_cpu + backend_cpu:
            return
        wall = ended - self._began
        core_before, core = _core_ns(self._core), _core_ns(os.pread(self._sched, 256, 0))
        grown = Clocks(
            wall=wall,
            core=core - core_before if core and core_before else wall,
            client_cpu=client_cpu,
            backend_cpu=backend_cpu,
            helpers_cpu=own.new_helpers_cpu(),
            client_queued=_queued_ns(queues[0]) - _queued_ns(self._queues[0]),
            # The kernel counts a wait when it ends, and this one may have begun before the slice.
            backend_queued=_queued_ns(queues[1]) - _queued_ns(self._queues[1]) - gap,
        )
        self._stolen_ns[arm] += stolen_ns(grown, timed_ns)

    def stolen_seconds(self) -> dict[str, float]:
        # A process that we did not watch may have been the one that the others waited for.
        with suppress(FileNotFoundError, ProcessLookupError):
            if all(arm.has_the_same_processes() for arm in self._arms.values()):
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
