"""What a plan needs in memory, disk and time, and whether the host has it."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.plan import Arm, Json, Plan

_MB = 2**20
EMPTY_CLUSTER_BYTES = 80 * _MB
# Two segments of the largest size, which is the least that every server accepts.
LOADING_WAL_BYTES = 2048 * _MB
# The default of maintenance_work_mem.
_SORT_BYTES = 64 * _MB
_NEARLY_FULL_BYTES = 32 * _MB
# One for upkeep and counters, and one for the single client that stays connected.
_OWN_CONNECTIONS = 2
# Rough rates of a small server. They size the checks and the first guess at the time left.
_WAL_BYTES_PER_SECOND = 20 * _MB
_LOAD_BYTES_PER_SECOND = 16 * _MB
_ROUND_BYTES_PER_SECOND = 90 * _MB
_ROUNDS_FOR_A_PRECISION = 30


def size_text(size: float) -> str:
    return f"{size / 2**30:.1f} GB" if size >= 2**30 else f"{size / _MB:.0f} MB"


@dataclass(frozen=True)
class Footprint:
    """The settings of one arm that decide what it takes from the host."""

    arm: Arm
    shared_buffers: int
    max_wal_size: int
    huge_pages: str

    @property
    def shared_memory(self) -> int:
        return int(self.shared_buffers * 1.03) + 32 * _MB


def _memory(plan: Plan, footprint: Footprint, facts: Json) -> int:
    """Ordinary memory: huge pages are set aside, and not counted as available either."""
    huge = (
        footprint.huge_pages != "off" and footprint.shared_memory <= facts["free_huge_page_bytes"]
    )
    return (0 if huge else footprint.shared_memory) + (max(plan.clients) + 8) * 8 * _MB


def cached_memory(plan: Plan, footprint: Footprint, facts: Json) -> int:
    """Memory for one arm whose data is all in shared buffers or the page cache."""
    spills = plan.data_bytes > footprint.shared_buffers
    return _memory(plan, footprint, facts) + (plan.data_bytes if spills else 0)


def check_memory(plan: Plan, footprint: Footprint, facts: Json) -> None:
    arm = footprint.arm
    setting = arm.settings.get("shared_buffers")
    source = f" (shared_buffers = {setting.value}, from {setting.origin})" if setting else ""
    free_huge = facts["free_huge_page_bytes"]
    if footprint.huge_pages == "on" and footprint.shared_memory > free_huge:
        raise RefusedError(
            f"too few huge pages: arm {arm.name} has huge_pages = on and needs "
            f"{size_text(footprint.shared_memory)}{source}; {size_text(free_huge)} are free",
            "raise vm.nr_hugepages, or add --set huge_pages=off",
        )
    needed = _memory(plan, footprint, facts)
    # Each client of the Insert Benchmark sorts its own indexes, all at once.
    sorts = (max(plan.clients) - 1) * (plan.engine == "insert")
    needed += sorts * min(_SORT_BYTES, plan.data_bytes // 4 // max(plan.clients))
    if plan.memory_limit and needed > plan.memory_limit:
        raise RefusedError(
            f"arm {arm.name} needs {size_text(needed)}{source}, and --memory-limit is "
            f"{size_text(plan.memory_limit)}",
            "raise the limit, or add a smaller --set shared_buffers=SIZE",
        )
    if needed > facts["available_memory_bytes"]:
        raise RefusedError(
            f"too little memory: arm {arm.name} needs {size_text(needed)}{source}; "
            f"{size_text(facts['available_memory_bytes'])} are available",
            "add a smaller --set shared_buffers=SIZE, or free some memory",
        )


def check_connections(plan: Plan, arm: Arm, limit: int) -> None:
    needed = plan.connections + _OWN_CONNECTIONS
    each = plan.connections // max(plan.clients)
    clients = f"{max(plan.clients)} clients" + f" with {each} connections each" * (each > 1)
    if needed > limit:
        raise RefusedError(
            f"{clients} and {_OWN_CONNECTIONS} connections of our own are more "
            f"than arm {arm.name} allows: its max_connections is {limit}",
            f"add --set max_connections={needed}, or lower --clients",
        )


def io_bound(plan: Plan, footprints: list[Footprint], facts: Json) -> bool:
    available: int = facts["available_memory_bytes"]
    available = min(available, plan.memory_limit or available)
    return any(cached_memory(plan, each, facts) > available for each in footprints)


def why_not_together(plan: Plan, footprints: list[Footprint], facts: Json) -> str | None:
    needed = sum(cached_memory(plan, each, facts) for each in footprints)
    if needed > facts["available_memory_bytes"]:
        return (
            f"the arms need {size_text(needed)} of memory together, and "
            f"{size_text(facts['available_memory_bytes'])} are available"
        )
    free_huge = facts["free_huge_page_bytes"]
    huge = [each.shared_memory for each in footprints if each.huge_pages != "off"]
    if sum(size for size in huge if size <= free_huge) > free_huge:
        return "the free huge pages hold one arm, but not all of them together"
    return None


def _growth_in_sequence(plan: Plan, footprints: list[Footprint]) -> int:
    forecast = plan.suite["forecast"]
    settings = (arm.settings.get("autovacuum") for arm in plan.arms)
    unvacuumed = any(
        each and each.value.lower() in ("off", "false", "no", "0") for each in settings
    )
    wal = min(forecast["wal_bytes"], max(each.max_wal_size for each in footprints))
    return int(wal + forecast["grown_bytes"] + forecast["unvacuumed_bytes"] * unvacuumed)


def disk_bytes(plan: Plan, footprints: list[Footprint], slots: int, paused: bool) -> int:
    """Snapshots, running copies and their WAL. `paused`: writes run with checkpoints paused."""
    cluster = int(plan.data_bytes * 1.1) + EMPTY_CLUSTER_BYTES
    if plan.steps:
        return plan.loads * EMPTY_CLUSTER_BYTES + cluster + _growth_in_sequence(plan, footprints)
    writing = sum(plan.write_seconds for test in plan.tests if test["writes"]) * len(plan.clients)
    written = int(writing * _WAL_BYTES_PER_SECOND)
    wal = plan.data_bytes + written if writing else 0
    if not paused:
        wal = min(wal, max(each.max_wal_size for each in footprints))
    snapshots = plan.loads * len(plan.snapshots) * cluster
    running = slots * (cluster + wal + written // 4)
    return snapshots + max(running, min(LOADING_WAL_BYTES, 2 * plan.data_bytes))


def check_disk(needed: int, facts: Json) -> None:
    storage = facts["storage"]
    if needed > storage["free_bytes"]:
        raise RefusedError(
            f"too little disk: the sweep needs about {size_text(needed)}, and "
            f"{storage['mount_point']} has {size_text(storage['free_bytes'])} free",
            "lower --rows, the other sizes or max_wal_size, or choose another --work-dir",
        )


def disk_is_full(directory: Path, complaints: list[str]) -> bool:
    """A server that fails on a full disk frees a little, and may be unable to log why."""
    said_so = any("No space left on device" in each for each in complaints)
    return said_so or shutil.disk_usage(directory).free < _NEARLY_FULL_BYTES


def load_seconds(plan: Plan) -> float:
    return plan.loads * (1 + (0 if plan.steps else plan.data_bytes / _LOAD_BYTES_PER_SECOND))


def round_seconds(plan: Plan) -> float:
    if plan.steps:
        return len(plan.arms) * float(plan.suite["forecast"]["seconds"])
    measuring = sum(map(plan.seconds_for, plan.tests)) * len(plan.clients) * 1.3
    upkeep = len(plan.snapshots) * (0.3 + plan.data_bytes / _ROUND_BYTES_PER_SECOND)
    return len(plan.arms) * (measuring + upkeep)


def measuring_seconds(plan: Plan, rounds_done: int = 0) -> float:
    """With the pilot, which takes about a round. What a precision needs is not known yet."""
    rounds = plan.calibration_rounds or len(plan.rounds) - rounds_done
    if plan.sizes_itself and not plan.budget:
        rounds = min(rounds, _ROUNDS_FOR_A_PRECISION)
    seconds = round_seconds(plan) * (rounds + (not plan.steps))
    return min(seconds, max(0, plan.budget - load_seconds(plan))) if plan.budget else seconds
