"""This module reads our cgroup's limit on CPU time, and makes a cgroup that caps memory."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import sysfiles

_HINT = "run as root, on a host with the memory controller; or raise --rows beyond its memory"


def _cpu_groups(root: Path) -> Iterator[Path]:
    """Yield the folders of our group and of those above it, in version 1 or 2."""
    for line in (sysfiles.read(root / "proc/self/cgroup") or "").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            for group in (Path(path), *Path(path).parents):
                yield root / f"sys/fs/cgroup/{controllers}{group}"


def throttlings(root: Path) -> int:
    files = (group / "cpu.stat" for group in _cpu_groups(root))
    return sum(int(sysfiles.first(r"^nr_throttled (\d+)", file) or 0) for file in files)


def cpu_quota(root: Path = Path("/")) -> float | None:
    """Return how many CPUs' worth of time we may take, or None if there is no limit."""
    quotas = []
    for group in _cpu_groups(root):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = " ".join(sysfiles.read(group / name) or "" for name in names).split()
        if words and words[0].isdigit():
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def usable_cpus(root: Path = Path("/")) -> int:
    """Return how many processes can work at once without being throttled."""
    allowed = len(os.sched_getaffinity(0))
    return max(1, min(allowed, math.floor(cpu_quota(root) or allowed)))


def _parent(root: Path) -> tuple[Path, dict[str, str | None]]:
    """Return where our cgroup can go, and what to write to its files. None is for the limit."""
    lines = (sysfiles.read(root / "proc/self/cgroup") or "").splitlines()
    own = dict(line.split(":", 2)[1:] for line in lines)
    for controllers, path in own.items():
        if "memory" in controllers.split(","):
            files = {"memory.limit_in_bytes": None, "memory.swappiness": "0"}
            return root / f"sys/fs/cgroup/{controllers}{path}", files
    # In version 2, a group that has processes cannot have limited groups below it.
    for group in (Path(own.get("", "/")), *Path(own.get("", "/")).parents):
        place = root / f"sys/fs/cgroup{group}"
        if "memory" in (sysfiles.read(place / "cgroup.subtree_control") or "").split():
            return place, {"memory.max": None, "memory.swap.max": "0"}
    raise RefusedError("--memory-limit: no cgroup here may limit memory", _HINT)


class MemoryLimit:
    """A MemoryLimit caps the servers' memory, together with the page cache that they fill."""

    def __init__(self, name: str, size: int, root: Path = Path("/")) -> None:
        parent, files = _parent(root)
        self.path = parent / name
        try:
            self.path.mkdir(exist_ok=True)
            for file, value in files.items():
                # A kernel without swap lacks those files.
                if value is None or (self.path / file).exists():
                    (self.path / file).write_text(value or str(size))
            # The file is opened now, because a server joins after it has given up root.
            self._members = os.open(self.path / "cgroup.procs", os.O_WRONLY | os.O_CREAT)
        except OSError as error:
            with contextlib.suppress(OSError):
                self.path.rmdir()
            message = f"--memory-limit: cannot set up the cgroup {self.path}: {error.strerror}"
            raise RefusedError(message, _HINT) from None

    def join(self) -> None:
        os.write(self._members, b"0")

    def kills(self) -> int:
        """Count the processes that the kernel killed for lack of memory."""
        counts = (
            sysfiles.first(r"^oom_kill (\d+)", self.path / name)
            for name in ("memory.events", "memory.oom_control")
        )
        return int(next(filter(None, counts), 0))
