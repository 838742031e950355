"""The published protocol runs an edition's tests with warm-ups and maintenance between them."""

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
# sysbench32 runs these steps without reporting them. Each key is the test that follows them.
_WARM_UPS = {
    "update-inlist": ("scan.warmpre", "point-query.pre", "range-notcovered-si.pre"),
    "scan": ("scan.warm",),
    "points-covered-si": ("points-covered-si.warm",),
}
_LAST_UPDATE = "read-write_range=100"
# The forecast uses these rough rates, in bytes a second. That of inserts is for each client.
_LOAD_RATE = 16e6
_WAL_RATE = 20e6
_INSERT_RATE = 3e6
_MOST_BUSY_CLIENTS = 32


def _step(
    suite: StatementSuite, test: StatementTest, label: str, options: RunOptions, *, reported: bool
) -> ProtocolStep:
    # The published scripts give write-only the length of a read.
    is_long = test.writes and test.family != "write-only"
    seconds = (options.write_seconds if is_long else options.seconds) or 0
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
    scale = pause_scale(options.seconds)
    if suite.name == "sysbench42":
        seconds = (60 + 6 * millions) * scale
        return Maintenance("VACUUM (ANALYZE) sbtest{n}", seconds, includes_vacuum=False)
    vacuum = "VACUUM (ANALYZE, INDEX_CLEANUP ON) sbtest{n}"
    return Maintenance(vacuum, min(1200, 60 + millions) * scale, includes_vacuum=True)


def _steps(
    suite: StatementSuite, chosen: set[str], options: RunOptions
) -> Iterator[ProtocolStep | Maintenance]:
    def warm_up(label: str) -> ProtocolStep:
        test = next(test for test in suite.tests if test.family == label.partition(".")[0])
        return _step(suite, test, label, options, reported=False)

    yield replace(warm_up("point-query.warm"), clients=(suite.dataset.tables,))
    yield _maintenance(suite, options)
    wrote = False
    for test in suite.tests:
        if suite.name == "sysbench32":
            yield from map(warm_up, _WARM_UPS.get(test.name, ()))
        if test.name in chosen:
            wrote |= test.writes
            label = f"{test.family}.pre" if test.snapshot == "loaded" else test.family
            yield _step(suite, test, label, options, reported=True)
        if test.name == _LAST_UPDATE and wrote:
            yield _maintenance(suite, options)


def _forecast(suite: StatementSuite, steps: list[ProtocolStep | Maintenance]) -> Forecast:
    seconds = 1 + suite.dataset.bytes / _LOAD_RATE
    wal, inserted = 0.0, 0.0
    for step in steps:
        if isinstance(step, Maintenance):
            seconds += step.seconds
            continue
        timed = 0.05 + (0 if step.events else step.seconds + step.warm_up_seconds)
        seconds += timed * len(step.clients)
        if step.test.writes:
            wal += timed * len(step.clients) * _WAL_RATE
        if step.test.family == "insert":
            busy = sum(min(clients, _MOST_BUSY_CLIENTS) for clients in step.clients)
            inserted += timed * busy * _INSERT_RATE
    return Forecast(
        seconds,
        wal_bytes=int(suite.dataset.bytes + wal),
        # Autovacuum lets most updates reuse their space.
        grown_bytes=int(inserted + wal / 20),
        unvacuumed_bytes=int(wal / 5),
    )


def as_sequence(
    whole: StatementSuite, chosen: tuple[StatementTest, ...], options: RunOptions
) -> ProtocolSuite:
    """Return the chosen tests as a sequence of steps, which ends with the last of them."""
    steps = list(_steps(whole, {test.name for test in chosen}, options))
    while not (isinstance(steps[-1], ProtocolStep) and steps[-1].reported):
        steps.pop()
    tests = tuple(replace(test, snapshot="loaded") for test in chosen)
    common = vars(replace(whole, tests=tests, aging=()))
    return ProtocolSuite(**common, steps=tuple(steps), forecast=_forecast(whole, steps))
