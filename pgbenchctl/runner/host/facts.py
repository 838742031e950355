"""This module reads what the host is and what state it is in. It changes nothing."""

import gzip
import json
import os
import platform
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from psycopg import pq

from pgbenchctl.model.host import Core, HostFacts, Tuning
from pgbenchctl.model.plan import PreparedHost
from pgbenchctl.runner.host import cgroups, monitors, mounts, sysfiles
from pgbenchctl.runner.host.processes import numbers_in

_LIST_TIMERS = "systemctl list-units --type=timer --state=active --plain --no-legend"


def _turbo(cpus: Path) -> bool | None:
    if (off := sysfiles.read(cpus / "intel_pstate/no_turbo")) is not None:
        return off == "0"
    switches = map(sysfiles.read, [cpus / "cpufreq/boost", *cpus.glob("cpufreq/policy*/boost")])
    known = [switch for switch in switches if switch is not None]
    return "1" in known if known else None


def _active_timers(root: Path) -> list[str] | None:
    if not (root / "run/systemd/system").is_dir():
        return None
    try:
        listing = subprocess.run(
            _LIST_TIMERS.split(), capture_output=True, text=True, check=True, timeout=10
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return [line.split()[0] for line in listing.stdout.splitlines() if line.strip()]


def _provisioned(tuning: Tuning, host: PreparedHost) -> Tuning:
    """Add what the role's record says: the values that are lost, and the wishes that were unmet."""
    try:
        record = json.loads(Path(host.tuning_record).read_bytes())
    except (OSError, ValueError):
        record = {}
    applied = record.get("applied", {})
    return replace(
        tuning,
        lost=[path for path, value in applied.items() if sysfiles.chosen(path) != value],
        unmet=[*record.get("unmet", []), *host.unprovisioned],
    )


def read_tuning(root: Path = Path("/")) -> Tuning:
    """Read all that the bench_tuning role can change, whether or not it has."""
    cpus, pages = root / "sys/devices/system/cpu", root / "sys/kernel/mm/transparent_hugepage"
    governors = map(sysfiles.read, cpus.glob("cpufreq/policy*/scaling_governor"))
    return Tuning(
        governor=", ".join(sorted({name for name in governors if name})) or None,
        turbo=_turbo(cpus),
        smt=sysfiles.read(cpus / "smt/control"),
        transparent_huge_pages=sysfiles.chosen(pages / "enabled"),
        transparent_huge_pages_defrag=sysfiles.chosen(pages / "defrag"),
        huge_pages=sysfiles.read(root / "proc/sys/vm/nr_hugepages"),
        swappiness=sysfiles.read(root / "proc/sys/vm/swappiness"),
        timers=_active_timers(root),
    )


def sees_the_hypervisor(root: Path = Path("/")) -> bool | None:
    """Tell if the hypervisor reports the time that it takes, and the scheduler leaves that out."""
    reports = (sysfiles.read(root / "proc/stat") or "").split()[8:9] not in ([], ["0"])
    if not (reports or sysfiles.first(r"^flags.*\b(hypervisor)\b", root / "proc/cpuinfo")):
        return None
    config = sysfiles.read(root / f"boot/config-{platform.release()}") or ""
    with suppress(OSError), gzip.open(root / "proc/config.gz", "rt") as file:
        config = file.read()
    is_left_out = "CONFIG_PARAVIRT_TIME_ACCOUNTING=y" in config
    return reports and is_left_out and (root / "proc/self/sched").exists()


def host_facts(work_directory: Path, host: PreparedHost, core: Core | None) -> HostFacts:
    memory = numbers_in(Path("/proc/meminfo"))
    free_huge_pages = memory.get("HugePages_Free", 0) - memory.get("HugePages_Rsvd", 0)
    tuning = _provisioned(read_tuning(), host)
    return HostFacts(
        hostname=platform.node(),
        os=sysfiles.first(r'^PRETTY_NAME="?([^"\n]*)', "/etc/os-release"),
        kernel=platform.release(),
        architecture=platform.machine(),
        cpu=sysfiles.first(r"^model name\s*: (.*)", "/proc/cpuinfo"),
        cpu_part=sysfiles.first(r"^CPU part\s*: (.*)", "/proc/cpuinfo"),
        cpus=len(os.sched_getaffinity(0)),
        cpu_quota=cgroups.cpu_quota(),
        core=core,
        governor=tuning.governor,
        load_average=os.getloadavg()[0],
        memory_bytes=host.memory_bytes,
        installed_memory_bytes=memory["MemTotal"],
        available_memory_bytes=min(host.memory_bytes, memory["MemAvailable"]),
        free_huge_page_bytes=free_huge_pages * memory.get("Hugepagesize", 0),
        transparent_huge_pages=tuning.transparent_huge_pages,
        tuning=tuning,
        sees_the_hypervisor=sees_the_hypervisor(),
        storage=mounts.storage_of(work_directory),
        missing_programs=monitors.missing(),
        python=platform.python_version(),
        libpq=pq.version(),
        psycopg=pq.__impl__,
    )
