"""What else took or slowed the CPUs during the rounds. It is read between turns, never in one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgbenchctl.runner.host import sysfiles
from pgbenchctl.runner.plan import Json

# A round is disturbed if others took this much of one CPU, and more than ticks can misplace.
_NOTABLE_CPUS, _NOTABLE_SECONDS = 0.25, 0.5


def _cgroup_throttlings(root: Path) -> int:
    count = 0
    for line in (sysfiles.read(root / "proc/self/cgroup") or "").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            for group in (Path(path), *Path(path).parents):
                file = root / f"sys/fs/cgroup/{controllers}{group}/cpu.stat"
                count += int(sysfiles.first(r"^nr_throttled (\d+)", file) or 0)
    return count


def _counters(root: Path) -> dict[str, float]:
    ticks = (sysfiles.read(root / "proc/stat") or "").split()[1:9] or ["0"] * 8
    user, nice, *_, stolen = (int(each) / os.sysconf("SC_CLK_TCK") for each in ticks)
    ours = os.times()
    thermal = root.glob("sys/devices/system/cpu/cpu[0-9]*/thermal_throttle/*_throttle_count")
    return {
        "seconds": time.monotonic(),
        # User time alone: the kernel's threads work for us, but are not counted as ours.
        "other_cpu_seconds": user + nice - ours.user - ours.children_user,
        "stolen_seconds": stolen,
        "thermal_throttlings": sum(int(sysfiles.read(path) or 0) for path in thermal),
        "cgroup_throttlings": _cgroup_throttlings(root),
    }


class Disturbances:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self.record: Json = {"busy_rounds": [], "throttled_rounds": []}

    @contextmanager
    def during(self, round_number: int) -> Iterator[None]:
        """Our own servers count as ours only once they have ended, so they must by then."""
        before = _counters(self._root)
        yield
        grown = {name: max(0, now - before[name]) for name, now in _counters(self._root).items()}
        for name, growth in grown.items():
            self.record[name] = round(self.record.get(name, 0) + growth, 3)
        taken = grown["other_cpu_seconds"] + grown["stolen_seconds"]
        for kind, happened in (
            ("busy_rounds", taken > max(_NOTABLE_SECONDS, _NOTABLE_CPUS * grown["seconds"])),
            ("throttled_rounds", grown["thermal_throttlings"] or grown["cgroup_throttlings"]),
        ):
            if happened and round_number not in self.record[kind]:
                self.record[kind].append(round_number)
