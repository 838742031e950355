"""This module counts CPU time, context switches and device IO, from the kernel's totals."""

import os
from pathlib import Path

from pgbenchctl.runner.host import sysfiles

Counters = dict[str, float]
_SECTOR_BYTES = 512
_DEVICE_COUNTERS = ("device_reads", "device_read_bytes", "device_written_bytes")


def host_totals(devices: list[Path], stat: Path = Path("/proc/stat")) -> Counters:
    found: Counters = {}
    words = (sysfiles.read(stat) or "").split()
    if "ctxt" in words:
        user, nice, system, _idle, _waiting, irq, soft_irq = map(int, words[1:8])
        # These are what vmstat shows as us and sy.
        found["cpu_seconds"] = (user + nice + system + irq + soft_irq) / os.sysconf("SC_CLK_TCK")
        found["context_switches"] = int(words[words.index("ctxt") + 1])
    counts = [map(int, (sysfiles.read(device / "stat") or "").split()) for device in devices]
    if fields := list(map(sum, zip(*counts, strict=False))):
        totals = fields[0], fields[2] * _SECTOR_BYTES, fields[6] * _SECTOR_BYTES
        found.update(zip(_DEVICE_COUNTERS, totals, strict=True))
        found.update(device_writes=fields[4], device_read_seconds=fields[3] / 1000)
    return found


def _arm_totals(counters: Counters) -> Counters:
    def with_client(what: str) -> float:
        return counters[f"server_{what}"] + counters.get(f"client_{what}", 0)

    found = {"cpu_seconds": with_client("cpu_seconds"), "context_switches": with_client("switches")}
    if "device_reads" in counters and "disk_read_bytes" in counters:
        read = counters["disk_read_bytes"]
        # The kernel tells a process's bytes but not its requests, so all are taken as one size.
        requests = counters["device_reads"] * read / max(1, read, counters["device_read_bytes"])
        totals = requests, read, counters["disk_written_bytes"]
        found.update(zip(_DEVICE_COUNTERS, totals, strict=True))
    return found


def attribute(counters: Counters, *, alone: bool) -> None:
    """Keep the host's totals for an arm that ran alone, or else count only its own processes."""
    # Making the values between slices, or keeping a core awake, is no part of an operation.
    if (untimed := counters.pop("untimed_cpu_seconds", 0)) and "cpu_seconds" in counters:
        counters["cpu_seconds"] = max(0, counters["cpu_seconds"] - untimed)
    if not alone and "server_switches" in counters:
        own = _arm_totals(counters)
        for name in (*_DEVICE_COUNTERS, "device_writes", "device_read_seconds"):
            counters.pop(name, None)
        counters.update(own)
    for name in ("server_switches", "client_switches", "disk_written_bytes"):
        counters.pop(name, None)
