"""Turns seconds into a count of events, so that every arm and round does the same work."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from pgbenchctl.runner.bench import Bench, Stage
from pgbenchctl.runner.driver import MOST_SLICES_PER_WHOLE_EVENT, Quota, Quotas, SlicingDriver
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.schedule import INTERLEAVED

_LONGEST_TRIAL_SECONDS = 1.0
_FEWEST_TEAM_SLICES = 4


@dataclass
class Pace:
    """The worst that any arm did."""

    seconds_per_event: float = 0.0
    wal_bytes_per_event: float = 0.0
    has_helpers: bool = False
    wrote: bool = False
    statement_seconds: dict[str, float] = field(default_factory=dict)


# By test and client count.
Paces = dict[tuple[str, int], Pace]


def _try(
    bench: Bench, driver: SlicingDriver, stage: Stage, test: Json, clients: int, pace: Pace
) -> None:
    enough = min(bench.plan.seconds_for(test), _LONGEST_TRIAL_SECONDS) / 3
    if clients > 1:
        enough = max(enough, driver.team_slice_seconds(clients) / 2)
    most = driver.most_events(test, clients) or math.inf
    fewest = driver.fewest_events(test, clients)
    events = min(fewest, bench.plan.transactions or fewest)
    while True:
        quota = Quota(events, max(1, events // 8), pinned=clients == 1)
        measured = stage.measure(
            test, clients, quota, bench.plan.stream("pilot", test["name"], events)
        )
        valid = [each for each in measured.values() if not each.invalid]
        longest = max((each.seconds or 0.0 for each in valid), default=0.0)
        if longest >= enough or events >= most or len(valid) < len(measured):
            break
        events = int(min(most, events * min(20, max(2, 1.5 * enough / longest))))
    pace.seconds_per_event = max(pace.seconds_per_event, longest / events)
    for each in valid:
        pace.wal_bytes_per_event = max(
            pace.wal_bytes_per_event, each.counters["wal_bytes"] / events
        )
        pace.has_helpers |= any("Gather" in plan["shape"] for plan in each.plans.values())
        pace.has_helpers |= bool(each.counters.get("worker_cpu_seconds"))
        pace.wrote |= bool(each.counters.get("writing_transactions"))
        for label, statement in each.statements.items():
            known = pace.statement_seconds.get(label, 0.0)
            pace.statement_seconds[label] = max(known, statement.seconds or 0.0)


def _quota(
    bench: Bench, driver: SlicingDriver, test: Json, clients: int, pace: Pace, io_workers: bool
) -> Quota:
    plan = bench.plan
    # A test that failed on every arm has no pace; the rounds will try it again, briefly.
    seconds_per_event = pace.seconds_per_event or plan.seconds_for(test)
    seconds, slice_seconds = plan.seconds_for(test), plan.slice_ms / 1000
    if clients > 1:
        shortest = driver.team_slice_seconds(clients)
        slice_seconds = max(slice_seconds, shortest)
        seconds = max(seconds, _FEWEST_TEAM_SLICES * shortest)
    fewest = driver.fewest_events(test, clients)
    events = plan.transactions or max(fewest, round(seconds / seconds_per_event))
    events = min(events, driver.most_events(test, clients) or events)
    per_slice = max(1, min(events, round(slice_seconds / seconds_per_event)))
    pinned = clients == 1 and not pace.has_helpers and not io_workers
    too_long = (
        clients == 1
        and len(plan.arms) > 1
        and bench.schedule.of(test) == INTERLEAVED
        and pace.seconds_per_event > MOST_SLICES_PER_WHOLE_EVENT * slice_seconds
    )
    suspend = too_long and pinned and (driver.suspends_writes or not test["writes"])
    return Quota(
        events,
        per_slice,
        pinned,
        suspend_after_seconds=slice_seconds if suspend else None,
        seconds_per_event=pace.seconds_per_event,
        statement_seconds=pace.statement_seconds if too_long else {},
    )


def pilot(bench: Bench, driver: SlicingDriver) -> Paces:
    plan = bench.plan
    paces = {(test["name"], clients): Pace() for test in plan.tests for clients in plan.clients}
    order = plan.random("pilot")
    for turn in bench.turns(0, order):
        for stage in bench.stages(turn, order):
            for test in stage.tests:
                for clients in plan.clients:
                    _try(bench, driver, stage, test, clients, paces[test["name"], clients])
    return paces


def size(bench: Bench, driver: SlicingDriver, paces: Paces, io_workers: bool) -> Quotas:
    """The slowest arm sets the pace, so no arm takes much longer than was asked."""
    return {
        (test["name"], clients): _quota(
            bench, driver, test, clients, paces[test["name"], clients], io_workers
        )
        for test in bench.plan.tests
        for clients in bench.plan.clients
    }


def wal_bytes(paces: Paces, quotas: Quotas) -> int:
    """What one arm's tests will write in a round."""
    # One more event for the warm-up of a test that has only a few.
    return int(sum(paces[k].wal_bytes_per_event * (q.events + 1) for k, q in quotas.items()))
