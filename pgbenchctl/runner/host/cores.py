"""This module chooses the core that a single client shares with its backend, and keeps it there."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pgbenchctl.model.host import Core
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import processes, sysfiles

_CPUS = "sys/devices/system/cpu"
# Favoured cores of one kind are up to this much faster than the others.
_SAME_KIND = 0.05
# Python has no call for set_mempolicy(2), and neither has libc.
_SET_MEMPOLICY = {"x86_64": 238, "aarch64": 237}
_MPOL_PREFERRED = 1


def _listed(path: Path) -> set[int]:
    """Read a list of CPUs such as 0-3,8."""
    cpus: set[int] = set()
    for part in filter(None, (sysfiles.read(path) or "").split(",")):
        first, _, last = part.partition("-")
        cpus.update(range(int(first), int(last or first) + 1))
    return cpus


def _fastest(cpus: set[int], root: Path) -> set[int]:
    """Return those of the CPUs that are of the fastest kind among them."""
    # Hybrid Intel lists its performance cores.
    cpus = cpus & _listed(root / "sys/devices/cpu_core/cpus") or cpus
    # Arm's kinds differ in capacity, and AMD's in their top frequency.
    for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
        speeds = {cpu: int(sysfiles.read(root / _CPUS / f"cpu{cpu}/{name}") or 0) for cpu in cpus}
        cpus = {cpu for cpu in cpus if speeds[cpu] >= (1 - _SAME_KIND) * max(speeds.values())}
    return cpus


def choose(wanted: int | None, allowed: set[int], root: Path = Path("/")) -> Core:
    """Return the wanted CPU, or else the last of the fastest kind. The first takes interrupts."""
    if wanted is not None and wanted not in allowed:
        raise RefusedError(
            f"--cpu {wanted}: the host has no such CPU online, or the run may not use it",
            f"choose one of {', '.join(map(str, sorted(allowed)))}, or leave --cpu out",
        )
    cpu = max(_fastest(allowed, root)) if wanted is None else wanted
    online = _listed(root / _CPUS / "online") | allowed
    fastest = _fastest(online, root)
    folder = root / _CPUS / f"cpu{cpu}"
    has_several_nodes = len(_listed(root / "sys/devices/system/node/has_memory")) > 1
    nodes = [int(link.name.removeprefix("node")) for link in folder.glob("node[0-9]*")]
    return Core(
        cpu=cpu,
        kind=None if fastest == online else "fast" if cpu in fastest else "slow",
        siblings=sorted(_listed(folder / "topology/thread_siblings_list") - {cpu}),
        memory_node=nodes[0] if nodes and has_several_nodes else None,
    )


def prefer_memory_of(node: int) -> bool:
    """Have this process and its children take this node's memory first. Return False if we cannot.

    A strict binding would have the kernel kill a server that outgrows the node.
    """
    if platform.machine() not in _SET_MEMPOLICY:
        return False
    words = node // 64 + 1
    mask = (ctypes.c_uint64 * words)()
    mask[-1] = 1 << node % 64
    # The kernel takes one bit less than it is told.
    bits = ctypes.c_ulong(64 * words + 1)
    call = _SET_MEMPOLICY[platform.machine()]
    return not ctypes.CDLL(None).syscall(call, _MPOL_PREFERRED, mask, bits)


def _move(pids: Iterable[int], cpus: set[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(pid, cpus)


def _move_servers(postmasters: Collection[int], cpus: set[int]) -> None:
    # The postmasters go first, so that no child which they start is missed.
    _move(postmasters, cpus)
    for postmaster in postmasters:
        _move(processes.server_children(postmaster), cpus)


@contextlib.contextmanager
def sharing(core: Core, pids: list[int], postmasters: Collection[int] = ()) -> Iterator[None]:
    """Keep these processes and ours on the core during the block, and the servers' others away.

    A wake-up across cores costs more than a short query, and varies far more. A process on an SMT
    sibling would slow the core, and no clock would show it.
    """
    allowed = os.sched_getaffinity(0)
    elsewhere = allowed - {core.cpu, *core.siblings}
    if not (core.siblings and elsewhere):
        postmasters = ()
    try:
        _move_servers(postmasters, elsewhere)
        _move([0, *pids], {core.cpu})
        yield
    finally:
        _move([0, *pids], allowed)
        _move_servers(postmasters, allowed)
