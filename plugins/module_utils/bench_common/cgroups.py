"""This module reads the limits that cgroups put on this process, in version 1 or 2."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the folders of our group and of those above it."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for group in (Path(path), *Path(path).parents):
                yield root / f"sys/fs/cgroup/{controllers}{group}"


def _numbers(group: Path, *names: str) -> list[int]:
    """Return the numbers in those of the files that exist. The words for no limit are left out."""
    texts = [(group / name).read_text() for name in names if os.access(group / name, os.R_OK)]
    return [int(word) for text in texts for word in text.split() if word.isdigit()]


def installed_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def usable_memory(root: Path = _ROOT) -> int:
    limits = [installed_memory()]
    for group in _groups("memory", root):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def cpu_quota(root: Path = _ROOT) -> float | None:
    """Return how many CPUs' worth of time we may take, or None if there is no limit."""
    quotas = []
    for group in _groups("cpu", root):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                quotas.append(quota / period)
    return min(quotas, default=None)


def usable_cpus(root: Path = _ROOT) -> int:
    allowed = len(os.sched_getaffinity(0))
    return max(1, min(allowed, math.floor(cpu_quota(root) or allowed)))
