"""Which tests are interleaved and which run serially, and why."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.plan import Json, Plan

INTERLEAVED, SERIAL = "interleaved", "serial"
# All that interleaving overrides: one arm's upkeep must not run in another's slice.
PAUSED = {"autovacuum": "off", "checkpoint_timeout": "1d", "max_wal_size": "1TB"}

_BACKGROUND_SETTING = re.compile(
    r"(^|_)(wal|io)(_|$)|checkpoint|vacuum|bgwriter|flush_after|^commit_"
    r"|^(fsync|full_page_writes|synchronous_commit)$"
)


@dataclass(frozen=True)
class Choice:
    schedule: str
    reason: str


@dataclass(frozen=True)
class Schedule:
    reads: Choice
    writes: Choice
    io_bound: bool

    def of(self, test: Json) -> str:
        return (self.writes if test["writes"] else self.reads).schedule


def _why_writes_are_serial(plan: Plan, settings: list[dict[str, str]]) -> str | None:
    if any(each["synchronous_commit"] != "off" for each in settings):
        return "commits are synchronous"
    # Only what a config sets counts: a default that changed between versions is just reported.
    asked = {name for arm in plan.arms for name in arm.settings}
    differing = sorted(
        name
        for name in asked
        if _BACKGROUND_SETTING.search(name) and len({each.get(name) for each in settings}) > 1
    )
    return f"the arms' configs differ in {', '.join(differing)}" if differing else None


def choose(
    plan: Plan, footprints: list[capacity.Footprint], settings: list[dict[str, str]], facts: Json
) -> Schedule:
    io_bound = capacity.io_bound(plan, footprints, facts)
    crowded = capacity.why_not_together(plan, footprints, facts)
    if plan.schedule == INTERLEAVED and crowded:
        raise RefusedError(
            f"too little memory to interleave: {crowded}",
            "leave out --schedule, or lower shared_buffers or --rows",
        )
    if plan.steps:
        reads = writes = Choice(SERIAL, "the published protocol does")
    elif plan.schedule != "auto":
        reads = writes = Choice(plan.schedule, "--schedule asked for it")
    elif crowded:
        reads = writes = Choice(SERIAL, "the data does not fit in memory" if io_bound else crowded)
    else:
        reads = Choice(INTERLEAVED, "the arms fit in memory together")
        reason = _why_writes_are_serial(plan, settings)
        writes = Choice(SERIAL, reason) if reason else reads
    return Schedule(reads, writes, io_bound)


def disk_bytes(plan: Plan, schedule: Schedule, footprints: list[capacity.Footprint]) -> int:
    interleaves = any(schedule.of(test) == INTERLEAVED for test in plan.tests)
    slots = len(plan.arms) if interleaves else 1
    return capacity.disk_bytes(plan, footprints, slots, schedule.writes.schedule == INTERLEAVED)
