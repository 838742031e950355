"""What a plan needs in memory, disk and time, and whether the host has it."""

from __future__ import annotations

from dataclasses import dataclass

from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.plan import Arm, Json, Plan

_MB = 2**20
EMPTY_CLUSTER_BYTES = 80 * _MB
# Two segments of the largest size, which is the least that every server accepts.
LOADING_WAL_BYTES = 2048 * _MB
# One for upkeep and counters, and one for the single client that stays connected.
_OWN_CONNECTIONS = 2
# Rough rates of a small server. They size the checks and the first guess at the time left.
_WAL_BYTES_PER_SECOND = 20 * _MB
_LOAD_BYTES_PER_SECOND = 16 * _MB
_ROUND_BYTES_PER_SECOND = 90 * _MB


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
    if needed > facts["available_memory_bytes"]:
        raise RefusedError(
            f"too little memory: arm {arm.name} needs {size_text(needed)}{source}; "
            f"{size_text(facts['available_memory_bytes'])} are available",
            "add a smaller --set shared_buffers=SIZE, or free some memory",
        )


def check_connections(plan: Plan, arm: Arm, limit: int) -> None:
    needed = max(plan.clients) + _OWN_CONNECTIONS
    if needed > limit:
        raise RefusedError(
            f"{max(plan.clients)} clients and {_OWN_CONNECTIONS} connections of our own are more "
            f"than arm {arm.name} allows: its max_connections is {limit}",
            f"add --set max_connections={needed}, or lower --clients",
        )


def io_bound(plan: Plan, footprints: list[Footprint], facts: Json) -> bool:
    available: int = facts["available_memory_bytes"]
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


def disk_bytes(plan: Plan, footprints: list[Footprint], slots: int, paused: bool) -> int:
    """Snapshots, running copies and their WAL. `paused`: writes run with checkpoints paused."""
    cluster = int(plan.data_bytes * 1.1) + EMPTY_CLUSTER_BYTES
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
            "lower --rows, --tables or --write-seconds, or choose another --work-dir",
        )


def load_seconds(plan: Plan) -> float:
    return plan.loads * (1 + plan.data_bytes / _LOAD_BYTES_PER_SECOND)


def round_seconds(plan: Plan) -> float:
    measuring = sum(map(plan.seconds_for, plan.tests)) * len(plan.clients) * 1.3
    upkeep = len(plan.snapshots) * (0.3 + plan.data_bytes / _ROUND_BYTES_PER_SECOND)
    return len(plan.arms) * (measuring + upkeep)
