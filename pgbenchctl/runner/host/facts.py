"""What the host is and what state it is in. Nothing here changes it."""

from __future__ import annotations

import os
import platform
import shutil
from pathlib import Path

from psycopg import pq

from pgbenchctl.runner.host import monitors, mounts, sysfiles, tuning
from pgbenchctl.runner.host.processes import numbers_in
from pgbenchctl.runner.plan import Json


def _storage(directory: Path) -> Json:
    mount = mounts.mount_of(directory)
    facts: Json = {"free_bytes": shutil.disk_usage(directory).free, "mount_point": "", **mount}
    block = mounts.block_device(directory)
    disk = block.parent if block and (block / "partition").exists() else block
    return {
        **facts,
        "model": disk and sysfiles.read(disk / "device/model"),
        "rotational": disk and sysfiles.read(disk / "queue/rotational"),
    }


def host_facts(work_directory: Path, memory_bytes: int) -> Json:
    memory = numbers_in(Path("/proc/meminfo"))
    tuned = tuning.state()
    return {
        "hostname": platform.node(),
        "os": sysfiles.first(r'^PRETTY_NAME="?([^"\n]*)', "/etc/os-release"),
        "kernel": platform.release(),
        "architecture": platform.machine(),
        "cpu": sysfiles.first(r"^model name\s*: (.*)", "/proc/cpuinfo"),
        # On Arm, all that tells one CPU from another.
        "cpu_part": sysfiles.first(r"^CPU part\s*: (.*)", "/proc/cpuinfo"),
        "cpus": len(os.sched_getaffinity(0)),
        "governor": tuned["governor"],
        "load_average": os.getloadavg()[0],
        "memory_bytes": memory_bytes,
        "installed_memory_bytes": memory["MemTotal"],
        "available_memory_bytes": min(memory_bytes, memory["MemAvailable"]),
        "free_huge_page_bytes": (memory.get("HugePages_Free", 0) - memory.get("HugePages_Rsvd", 0))
        * memory.get("Hugepagesize", 0),
        "transparent_huge_pages": tuned["transparent_huge_pages"],
        "tuning": tuned,
        "storage": _storage(work_directory),
        "missing_programs": monitors.missing(),
        "python": platform.python_version(),
        "libpq": pq.version(),
        "psycopg": pq.__impl__,
    }
