"""This module finds what else took or slowed the CPUs. It reads only between turns."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgbenchctl.model.host import Conditions
from pgbenchctl.runner.host import cgroups, sysfiles

# A round is busy if others took this share of a CPU, and more time than clock ticks can misplace.
_NOTABLE_CPUS, _NOTABLE_SECONDS = 0.25, 0.5


def _counters(root: Path) -> dict[str, float]:
    """Return the running totals, by the names of their fields in Conditions."""
    ticks = (sysfiles.read(root / "proc/stat") or "").split()[1:9] or ["0"] * 8
    user, nice, *_, stolen = (int(count) / os.sysconf("SC_CLK_TCK") for count in ticks)
    ours = os.times()
    thermal = root.glob("sys/devices/system/cpu/cpu[0-9]*/thermal_throttle/*_throttle_count")
    return {
        "seconds": time.monotonic(),
        # Only user time counts: the kernel's threads work for us, but are not counted as ours.
        "other_cpu_seconds": user + nice - ours.user - ours.children_user,
        "stolen_seconds": stolen,
        "thermal_throttlings": sum(int(sysfiles.read(path) or 0) for path in thermal),
        "cgroup_throttlings": cgroups.throttlings(root),
    }


class Disturbances:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self.conditions = Conditions()

    @contextmanager
    def during(self, round_number: int) -> Iterator[None]:
        """Watch a turn. Its servers must end within it, or their CPU time counts as others'."""
        before = _counters(self._root)
        yield
        grown = {name: max(0, now - before[name]) for name, now in _counters(self._root).items()}
        conditions = self.conditions
        for name, growth in grown.items():
            setattr(conditions, name, round(getattr(conditions, name) + growth, 3))
        taken = grown["other_cpu_seconds"] + grown["stolen_seconds"]
        busy = taken > max(_NOTABLE_SECONDS, _NOTABLE_CPUS * grown["seconds"])
        if busy and round_number not in conditions.busy_rounds:
            conditions.busy_rounds.append(round_number)
        throttled = grown["thermal_throttlings"] or grown["cgroup_throttlings"]
        if throttled and round_number not in conditions.throttled_rounds:
            conditions.throttled_rounds.append(round_number)
