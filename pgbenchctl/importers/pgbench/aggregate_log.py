"""This module reads a log that pgbench wrote with --aggregate-interval."""

import re
from dataclasses import dataclass

from pgbenchctl.importers.numbers import known_numbers
from pgbenchctl.importers.tool import Tool
from pgbenchctl.model.saved import NONE, Fact, Reading

# The groups are the interval's start, its transactions, their total latency, and the other columns.
INTERVAL = re.compile(r"(?:^|\s)(\d{10})\s+(\d{1,18})\s+(\d{1,30})((?:\s+-?\d{1,40}){3,12})$")


@dataclass
class _Thread:
    first_start: int
    last_start: int
    # The run began somewhere within the first interval, so its transactions give no rate.
    first_transactions: int
    intervals: int = 0
    transactions: int = 0
    latency_us: int = 0
    is_rate_limited: bool = False

    @property
    def seconds(self) -> int:
        return self.last_start - self.first_start

    @property
    def rate(self) -> float:
        return (self.transactions - self.first_transactions) / self.seconds

    def goes_on_at(self, start: int) -> bool:
        """Return whether the next interval starts then. pgbench logs empty intervals too."""
        step = start - self.last_start
        return step > 0 and step * (self.intervals - 1) == self.seconds


def _reading(place: str, threads: list[_Thread]) -> Reading:
    transactions = sum(thread.transactions for thread in threads)
    latency_us = sum(thread.latency_us for thread in threads)
    intervals = [thread.intervals for thread in threads]
    rate_limit = "set" if any(thread.is_rate_limited for thread in threads) else NONE
    reading = Reading(
        place=place,
        unit="transactions/s",
        identity={Fact.TOOL: Tool.PGBENCH_LOG, Fact.RATE_LIMIT: rate_limit},
        counters=known_numbers(transactions=transactions, log_intervals=max(intervals)),
        latency_ms={"avg": latency_us / transactions / 1000} if transactions else {},
    )
    if all(thread.seconds for thread in threads):
        reading.work = sum(thread.rate for thread in threads)
        reading.conditions[Fact.DURATION] = f"{max(thread.seconds for thread in threads)} s"
        reading.conditions["threads"] = str(len(threads))
    if min(intervals) < max(intervals) - 1:
        reading.invalid = "a thread aborted, or its file is cut off: it ends before the others"
    return reading


class AggregateLog:
    """An AggregateLog adds up the intervals of each thread, of any number of runs."""

    def __init__(self) -> None:
        self._threads: list[_Thread] = []

    def add(self, row: re.Match[str]) -> None:
        start, transactions, latency_us = int(row[1]), int(row[2]), int(row[3])
        if not (self._threads and self._threads[-1].goes_on_at(start)):
            self._threads.append(_Thread(start, start, transactions))
        thread = self._threads[-1]
        thread.last_start = start
        thread.intervals += 1
        thread.transactions += transactions
        thread.latency_us += latency_us
        # These four columns describe the lag behind a rate limit.
        if any(map(int, row[4].split()[3:7])):
            thread.is_rate_limited = True

    def readings(self, place: str) -> list[Reading]:
        """Return a reading for each run. Threads that began within a second are of one run."""
        runs: list[list[_Thread]] = []
        for thread in sorted(self._threads, key=lambda thread: thread.first_start):
            if runs and thread.first_start - runs[-1][0].first_start <= 1:
                runs[-1].append(thread)
            else:
                runs.append([thread])
        return [_reading(place, threads) for threads in runs]
