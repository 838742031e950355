"""This module decides which tests are interleaved and which run serially, and says why."""

import re

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.schedule import Schedule, ScheduleChoice, ScheduleRecord
from pgbenchctl.runner.errors import CapacityError
from pgbenchctl.runner.host.capacity import Capacity, Footprint
from pgbenchctl.runner.strategies import strategy_of

# Interleaving overrides only these, so that one arm's upkeep cannot run in another's slice.
PAUSED = {"autovacuum": "off", "checkpoint_timeout": "1d", "max_wal_size": "1TB"}

_BACKGROUND_SETTING = re.compile(
    r"(^|_)(wal|io)(_|$)|checkpoint|vacuum|bgwriter|flush_after|^commit_"
    r"|^(fsync|full_page_writes|synchronous_commit)$"
)


def _why_writes_are_serial(plan: Plan, footprints: list[Footprint]) -> str | None:
    if any(footprint.commits_synchronously for footprint in footprints):
        return "commits are synchronous"
    settings = [footprint.settings for footprint in footprints]
    # Only what a config sets counts. A default that changed between versions is just reported.
    asked = {name for arm in plan.arms for name in arm.settings}
    differing = sorted(
        name
        for name in asked
        if _BACKGROUND_SETTING.search(name) and len({values.get(name) for values in settings}) > 1
    )
    return f"the configs differ in {', '.join(differing)}" if differing else None


def choose(capacity: Capacity, footprints: list[Footprint]) -> ScheduleRecord:
    plan, asked = capacity.plan, capacity.plan.options.schedule
    io_bound = capacity.is_io_bound(footprints)
    crowded = capacity.why_not_together(footprints)
    if asked == "interleaved" and crowded:
        raise CapacityError(
            f"too little memory to interleave: {crowded}",
            "leave out --schedule, or lower shared_buffers or --rows",
        )
    if required := strategy_of(plan).required_schedule:
        reads = writes = required
    elif asked == "steady":
        reads = ScheduleChoice(Schedule.SERIAL, "they have no checkpoint cycle to wait for")
        writes = ScheduleChoice(Schedule.STEADY, "--schedule asked for it")
    elif asked != "auto":
        reads = writes = ScheduleChoice(Schedule(asked), "--schedule asked for it")
    elif any(test.rate for test in plan.tests):
        reads = writes = ScheduleChoice(Schedule.SERIAL, "the clock of --rate cannot be paused")
    elif crowded:
        reason = "the data does not fit in memory" if io_bound else crowded
        reads = writes = ScheduleChoice(Schedule.SERIAL, reason)
    else:
        reads = writes = ScheduleChoice(Schedule.INTERLEAVED, "the servers fit in memory together")
        if obstacle := _why_writes_are_serial(plan, footprints):
            writes = ScheduleChoice(Schedule.SERIAL, obstacle)
    return ScheduleRecord(reads, writes, io_bound, paused=PAUSED)
