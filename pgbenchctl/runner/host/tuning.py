"""The state of everything that the bench_tuning role can change, whether or not it has."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from pgbenchctl.runner.host import sysfiles
from pgbenchctl.runner.plan import Json


def _turbo(cpus: Path) -> bool | None:
    if (off := sysfiles.read(cpus / "intel_pstate/no_turbo")) is not None:
        return off == "0"
    switches = map(sysfiles.read, [cpus / "cpufreq/boost", *cpus.glob("cpufreq/policy*/boost")])
    known = [each for each in switches if each is not None]
    return "1" in known if known else None


def _active_timers(root: Path) -> list[str] | None:
    if not (root / "run/systemd/system").is_dir():
        return None
    listing = [
        "systemctl",
        "list-units",
        "--type=timer",
        "--state=active",
        "--plain",
        "--no-legend",
    ]
    try:
        said = subprocess.run(
            listing, capture_output=True, text=True, check=True, timeout=10
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return [line.split()[0] for line in said.splitlines() if line.strip()]


def _lost(record: Path) -> list[str]:
    """Knobs that no longer have the value that provisioning gave them."""
    try:
        applied = json.loads(record.read_bytes())["applied"]
    except (OSError, ValueError, KeyError):
        return []
    return [path for path, value in applied.items() if sysfiles.chosen(path) != value]


def state(root: Path = Path("/")) -> Json:
    cpus, pages = root / "sys/devices/system/cpu", root / "sys/kernel/mm/transparent_hugepage"
    governors = map(sysfiles.read, cpus.glob("cpufreq/policy*/scaling_governor"))
    return {
        "governor": ", ".join(sorted({each for each in governors if each})) or None,
        "turbo": _turbo(cpus),
        "smt": sysfiles.read(cpus / "smt/control"),
        "transparent_huge_pages": sysfiles.chosen(pages / "enabled"),
        "transparent_huge_pages_defrag": sysfiles.chosen(pages / "defrag"),
        "huge_pages": sysfiles.read(root / "proc/sys/vm/nr_hugepages"),
        "swappiness": sysfiles.read(root / "proc/sys/vm/swappiness"),
        "timers": _active_timers(root),
        "lost": _lost(root / "etc/pgbenchctl/tuning.json"),
    }
