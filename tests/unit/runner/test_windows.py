"""A window counts only its own events, and tells a backlog from a stall."""

import pytest

from pgbenchctl.runner.windows.cycles import WalRates, cycle_seconds
from pgbenchctl.runner.windows.record import Record
from pgbenchctl.runner.windows.traffic import Batch

MB = 2**20


def record_of(lag_at):
    """An event ends every 10 ms, from a second before a window of 10 s to a second after it."""
    ends = [99.005 + step / 100 for step in range(1200)]
    record = Record(start=100, end=110)
    record.add([Batch(ends, [1_000_000] * len(ends), [lag_at(end - 100) for end in ends])])
    return record


def test_only_the_events_within_the_window_count():
    record = record_of(lambda _: 0)
    assert record.latencies.count == 1000
    assert [second.count for second in record.whole_seconds()] == [100] * 10


@pytest.mark.parametrize(
    ("lag_at", "is_behind"),
    [
        (lambda time: 0.05 * (time + 1), True),
        (lambda time: 0, False),
        (lambda time: max(0, 2 - abs(time - 5)), False),
        (lambda time: max(0, time - 9), False),
        (lambda time: 5 - 0.4 * time, False),
    ],
    ids=["5% too slow", "on time", "a stall", "a stall at the end", "catching up"],
)
def test_a_backlog_grows_all_along(lag_at, is_behind):
    assert bool(record_of(lag_at).backlog_seconds()) == is_behind


@pytest.mark.parametrize(
    ("timeout", "data", "seconds"), [("5min", 10_000, 10), ("5min", 20, 80), ("30s", 20, 30)]
)
def test_a_cycle_ends_by_its_wal_or_its_timeout(timeout, data, seconds):
    rates = WalRates(with_images=10 * MB, without_images=MB)
    found = cycle_seconds({"checkpoint_timeout": timeout}, 190 * MB, data * MB, rates)
    assert found == pytest.approx(seconds)


def test_a_stall_that_outlasts_the_window_is_in_its_latencies():
    """The client is stuck from 5 s into the window until 1 s after it."""
    ends = [100.001 + step / 100 for step in range(500)]
    batch = Batch([*ends, 111], [1_000_000] * 500 + [6_000_000_000], [0] * 501)
    record = Record(start=100, end=110)
    record.add([batch])
    record.add_queued(batch, seconds_apart=0.01)
    assert record.events == 500
    assert record.latencies.count == pytest.approx(1000, abs=1)
    assert record.latencies.percentiles_ms()["p99"] == pytest.approx(5900, rel=0.01)
