"""What the host is and what state it is in. Nothing here changes it."""

from __future__ import annotations

import os
import platform
import re
import shutil
from pathlib import Path

from psycopg import pq

from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.processes import numbers_in


def _read(path: str | Path) -> str | None:
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return None


def _first(pattern: str, path: str) -> str | None:
    found = re.search(pattern, _read(path) or "", re.MULTILINE)
    return found[1] if found else None


def _storage(directory: Path) -> Json:
    directory = directory.resolve()
    facts: Json = {"free_bytes": shutil.disk_usage(directory).free, "mount_point": ""}
    for line in (_read("/proc/self/mounts") or "").splitlines():
        device, escaped, filesystem, options = line.split()[:4]
        point = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped)
        if directory.is_relative_to(point) and len(point) >= len(facts["mount_point"]):
            # Options with values can name accounts and keys, as on network filesystems.
            flags = [o for o in options.split(",") if not re.match(r"user|pass|cred|key|secret", o)]
            facts.update(
                mount_point=point, device=device, filesystem=filesystem, options=",".join(flags)
            )
    number = directory.stat().st_dev
    block = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    disk = block.parent if (block / "partition").exists() else block
    return {
        **facts,
        "model": _read(disk / "device/model"),
        "rotational": _read(disk / "queue/rotational"),
    }


def host_facts(work_directory: Path, memory_bytes: int) -> Json:
    memory = numbers_in(Path("/proc/meminfo"))
    return {
        "hostname": platform.node(),
        "os": _first(r'^PRETTY_NAME="?([^"\n]*)', "/etc/os-release"),
        "kernel": platform.release(),
        "architecture": platform.machine(),
        "cpu": _first(r"^model name\s*: (.*)", "/proc/cpuinfo"),
        "cpus": len(os.sched_getaffinity(0)),
        "governor": _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        "load_average": os.getloadavg()[0],
        "memory_bytes": memory_bytes,
        "available_memory_bytes": min(memory_bytes, memory["MemAvailable"]),
        "free_huge_page_bytes": (memory.get("HugePages_Free", 0) - memory.get("HugePages_Rsvd", 0))
        * memory.get("Hugepagesize", 0),
        "transparent_huge_pages": _first(
            r"\[(\w+)]", "/sys/kernel/mm/transparent_hugepage/enabled"
        ),
        "storage": _storage(work_directory),
        "python": platform.python_version(),
        "libpq": pq.version(),
        "psycopg": pq.__impl__,
    }
