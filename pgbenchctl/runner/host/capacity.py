"""This module checks that the host has the memory and disk that a plan needs."""

from dataclasses import dataclass, field

from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.units import MB, size_text
from pgbenchctl.runner.errors import CapacityError, RefusedError

EMPTY_CLUSTER_BYTES = 80 * MB
# This is two segments of the largest size, which is the least that every server accepts.
LOADING_WAL_BYTES = 2048 * MB


@dataclass(frozen=True)
class Footprint:
    """A Footprint holds the settings of one arm that decide what it takes from the host."""

    arm: PlannedArm
    shared_buffers: int
    max_wal_size: int
    huge_pages: str
    # These are all its effective settings, which are known once it has started.
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def shared_memory(self) -> int:
        return int(self.shared_buffers * 1.03) + 32 * MB

    @property
    def commits_synchronously(self) -> bool:
        return self.settings["synchronous_commit"] != "off"


@dataclass(frozen=True)
class Capacity:
    """Capacity is what the host has free for a plan, in bytes."""

    plan: Plan
    # Huge pages are set aside, so they are no part of `memory`.
    memory: int
    huge_pages: int
    disk: int
    mount_point: str

    def _running_memory(self, footprint: Footprint) -> int:
        backends = (max(self.plan.options.clients) + 8) * 8 * MB
        if footprint.huge_pages != "off" and footprint.shared_memory <= self.huge_pages:
            return backends
        return backends + footprint.shared_memory

    def cached_memory(self, footprint: Footprint) -> int:
        """Return the memory for one arm whose data is all in shared buffers or the page cache."""
        data = self.plan.data_bytes
        return self._running_memory(footprint) + (data if data > footprint.shared_buffers else 0)

    def check_memory(self, footprint: Footprint) -> None:
        arm, options = footprint.arm, self.plan.options
        setting = arm.settings.get("shared_buffers")
        source = f" (shared_buffers = {setting.value}, from {setting.origin})" if setting else ""
        if footprint.huge_pages == "on" and footprint.shared_memory > self.huge_pages:
            raise CapacityError(
                f"too few huge pages: arm {arm.name} has huge_pages = on and needs "
                f"{size_text(footprint.shared_memory)}{source}; "
                f"{size_text(self.huge_pages)} are free",
                "raise vm.nr_hugepages, or add --set huge_pages=off",
            )
        needed = self._running_memory(footprint)
        needed += self.plan.suite.working_memory_bytes(max(options.clients))
        if options.memory_limit and needed > options.memory_limit:
            raise CapacityError(
                f"arm {arm.name} needs {size_text(needed)}{source}, and --memory-limit is "
                f"{size_text(options.memory_limit)}",
                "raise the limit, or add a smaller --set shared_buffers=SIZE",
            )
        if needed > self.memory:
            raise CapacityError(
                f"too little memory: arm {arm.name} needs {size_text(needed)}{source}; "
                f"{size_text(self.memory)} are available",
                "add a smaller --set shared_buffers=SIZE, or free some memory",
            )

    def is_io_bound(self, footprints: list[Footprint]) -> bool:
        available = min(self.memory, self.plan.options.memory_limit or self.memory)
        return max(map(self.cached_memory, footprints)) > available

    def why_not_together(self, footprints: list[Footprint]) -> str | None:
        """Return why the arms cannot be up at once, or None if they can."""
        needed = sum(map(self.cached_memory, footprints))
        if needed > self.memory:
            return (
                f"the servers need {size_text(needed)} of memory together, and "
                f"{size_text(self.memory)} are available"
            )
        huge = [part.shared_memory for part in footprints if part.huge_pages != "off"]
        if sum(size for size in huge if size <= self.huge_pages) > self.huge_pages:
            return "the free huge pages hold one server, but not all of them together"
        return None

    def check_disk(self, needed: int) -> None:
        if needed > self.disk:
            raise CapacityError(
                f"too little disk: the sweep needs about {size_text(needed)}, and "
                f"{self.mount_point} has {size_text(self.disk)} free",
                "lower --rows, the other sizes or max_wal_size, or choose another --work-dir",
            )


def check_connections(plan: Plan, arm: PlannedArm, limit: int) -> None:
    clients, per_client = max(plan.options.clients), plan.suite.connections_per_client
    own = plan.suite.own_connections
    needed = clients * per_client + own
    if needed > limit:
        connections = f" with {per_client} connections each" if per_client > 1 else ""
        raise RefusedError(
            f"{clients} clients{connections} and {own} connections of our own are "
            f"more than arm {arm.name} allows: its max_connections is {limit}",
            f"add --set max_connections={needed}, or lower --clients",
        )
