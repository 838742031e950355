"""The published protocol: an edition's tests, with the warm-ups and maintenance between them."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.suite.base import Forecast, Maintenance
from pgbenchctl.model.suite.statements import (
    ProtocolStep,
    ProtocolSuite,
    StatementSuite,
    StatementTest,
)
from pgbenchctl.suites.pauses import pause_scale

_SCAN_WARMING_SECONDS = 60
_WARM_UP_SECONDS = 5
# Those that sysbench32 does not report, by the test that they come before.
_WARM_UPS = {
    "update-inlist": ("scan.warmpre", "point-query.pre", "range-notcovered-si.pre"),
    "scan": ("scan.warm",),
    "points-covered-si": ("points-covered-si.warm",),
}
_LAST_UPDATE = "read-write_range=100"
# Rough rates, in bytes a second: of the load, of WAL, and of one client's inserts.
_LOADING, _WAL, _INSERTING = 16e6, 20e6, 3e6
_MOST_BUSY_CLIENTS = 32


def _run(
    suite: StatementSuite, test: StatementTest, label: str, options: RunOptions, *, reported: bool
) -> ProtocolStep:
    writing = test.writes and test.family != "write-only"
    seconds = (options.write_seconds if writing else options.seconds) or 0
    events = options.transactions
    if test.family == "scan" and not reported:
        seconds, events = _SCAN_WARMING_SECONDS * pause_scale(options.seconds), None
    elif test.family == "scan" and suite.name == "sysbench42":
        events = events or 1
    # sysbench can only reset its counts on a whole second.
    warm_up = 0 if events or seconds < 1 else min(_WARM_UP_SECONDS, math.ceil(seconds / 10))
    return ProtocolStep(test, label, reported, seconds, events, warm_up, tuple(options.clients))


def _maintenance(suite: StatementSuite, options: RunOptions) -> Maintenance:
    millions = suite.dataset.rows * suite.dataset.tables / 1e6
    if suite.name == "sysbench42":
        return Maintenance(
            "VACUUM (ANALYZE) sbtest{n}", (60 + 6 * millions) * pause_scale(options.seconds), False
        )
    seconds = min(1200, 60 + millions) * pause_scale(options.seconds)
    return Maintenance("VACUUM (ANALYZE, INDEX_CLEANUP ON) sbtest{n}", seconds, True)


def _steps(
    suite: StatementSuite, chosen: set[str], options: RunOptions
) -> Iterator[ProtocolStep | Maintenance]:
    def warm_up(label: str) -> ProtocolStep:
        test = next(each for each in suite.tests if each.family == label.partition(".")[0])
        return _run(suite, test, label, options, reported=False)

    yield replace(warm_up("point-query.warm"), clients=(suite.dataset.tables,))
    yield _maintenance(suite, options)
    wrote = False
    for test in suite.tests:
        if suite.name == "sysbench32":
            yield from map(warm_up, _WARM_UPS.get(test.name, ()))
        if test.name in chosen:
            wrote |= test.writes
            label = test.family + ".pre" * (test.snapshot == "loaded")
            yield _run(suite, test, label, options, reported=True)
        if test.name == _LAST_UPDATE and wrote:
            yield _maintenance(suite, options)


def _forecast(suite: StatementSuite, steps: list[ProtocolStep | Maintenance]) -> Forecast:
    seconds = 1 + suite.dataset.bytes / _LOADING
    wal, inserted = 0.0, 0.0
    for step in steps:
        if isinstance(step, Maintenance):
            seconds += step.seconds
            continue
        timed = 0.05 + (0 if step.events else step.seconds + step.warm_up_seconds)
        seconds += timed * len(step.clients)
        wal += timed * len(step.clients) * _WAL * step.test.writes
        busy = sum(min(clients, _MOST_BUSY_CLIENTS) for clients in step.clients)
        inserted += timed * busy * _INSERTING * (step.test.family == "insert")
    # Autovacuum lets most updates reuse their space.
    return Forecast(seconds, int(suite.dataset.bytes + wal), int(inserted + wal / 20), int(wal / 5))


def as_sequence(
    whole: StatementSuite, chosen: tuple[StatementTest, ...], options: RunOptions
) -> StatementSuite:
    """It ends with the last chosen test."""
    steps = list(_steps(whole, {test.name for test in chosen}, options))
    while not (isinstance(steps[-1], ProtocolStep) and steps[-1].reported):
        steps.pop()
    tests = tuple(replace(test, snapshot="loaded") for test in chosen)
    common = vars(replace(whole, tests=tests, aging=()))
    return ProtocolSuite(**common, steps=tuple(steps), forecast=_forecast(whole, steps))
