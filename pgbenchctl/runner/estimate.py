"""This module makes the runner's checks and estimates for a dry run, without any server."""

from dataclasses import dataclass

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.schedule import Schedules
from pgbenchctl.runner import schedule
from pgbenchctl.runner.host.capacity import Capacity, Footprint, check_connections
from pgbenchctl.runner.strategies import strategy_of

# The checks read these settings, and no server is there to give their defaults.
_DEFAULTS = {"synchronous_commit": "on", "max_connections": "100"}


@dataclass(frozen=True)
class Estimate:
    schedules: Schedules
    seconds: float
    memory_bytes: int
    disk_bytes: int


def estimate(plan: Plan) -> Estimate:
    """Return what the plan would take, or raise RefusedError if its host cannot run it."""
    host, strategy = plan.host, strategy_of(plan)
    capacity = Capacity(plan, host.memory_bytes, 0, host.free_disk_bytes, "the work directory")
    footprints = []
    for arm, config in zip(plan.arms, host.configs, strict=True):
        values = _DEFAULTS | {line.name: line.value.lower() for line in config.settings}
        footprint = Footprint(arm, config.shared_buffers, config.max_wal_size, "off", values)
        capacity.check_memory(footprint)
        if values["max_connections"].isdecimal():
            check_connections(plan, arm, int(values["max_connections"]))
        footprints.append(footprint)
    schedules = schedule.choose(capacity, footprints)
    disk_bytes = strategy.disk_bytes(schedules, footprints)
    capacity.check_disk(disk_bytes)
    by_arm = map(capacity.cached_memory, footprints)
    memory_bytes = sum(by_arm) if schedules.interleave_any(plan.tests) else max(by_arm)
    return Estimate(schedules, strategy.seconds_left(), memory_bytes, disk_bytes)
