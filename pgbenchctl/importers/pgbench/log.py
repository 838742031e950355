"""This module reads pgbench's --log, which has a line for each transaction or interval.

The lines of a log add up to one run, and are not taken for repeats.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.model.saved import NONE, Fact, Facts, Loss, Reading, Rounded, Tool
from pgbenchctl.model.warning import RunWarning, WarningCode

_TRANSACTION = re.compile(
    r"(?:^|\s)(\d{1,6})\s+(\d{1,18})\s+(\d{1,18}|skipped|failed|serialization|deadlock|other)"
    r"\s+\d{1,3}\s+(\d{10})\s+(\d{1,6})((?:\s+-?\d{1,18}){0,2})$",
    re.IGNORECASE,
)
# The groups are the interval's start, its transactions, their total latency, and the other columns.
_INTERVAL = re.compile(r"(?:^|\s)(\d{10})\s+(\d{1,18})\s+(\d{1,30})((?:\s+-?\d{1,40}){3,13})$")
# Among those other columns, these describe the lag behind a rate limit, and these count failures.
_LAG, _FAILURES = slice(3, 7), slice(10, 13)
# Before version 15 a row ends with its skipped transactions, if at all. 19 added the errors.
_SKIPPED, _ERRORS = slice(7, 8), slice(12, 13)
_LOSS_BY_OUTCOME = {"other": Loss.ERROR, "skipped": Loss.SKIP}
_NEARLY_ALL = 0.9
# A client is gone when it has been silent for this many times its usual pace.
_SILENT_TURNS = 100
# A seventh column is microseconds of lag behind a rate limit, or else a count of retries.
_MOST_RETRIES = 100
_LOG_ONLY = RunWarning(
    WarningCode.LOG_ONLY,
    "A pgbench log does not say its script or scale, whether the run finished, or whether other "
    "threads wrote logs too. Give the folder with all of them, or better the summary.",
)


def first_thread_path(path: Path) -> Path:
    """Return the path of the first thread's log, PREFIX.PID. The others are PREFIX.PID.N."""
    name = path.name.removesuffix(".gz")
    match = re.fullmatch(r"(.+\.\d+)\.\d{1,4}", name)
    return path.with_name(match[1] if match else name)


def is_log(first_lines: list[str]) -> bool:
    """Return whether about half of the lines or more are a log's, and none is a summary's."""
    if any("tps =" in line for line in first_lines):
        return False
    rows = [line for line in first_lines if _TRANSACTION.search(line) or _INTERVAL.search(line)]
    return bool(rows) and 2 * len(rows) >= len(first_lines) - 2


def _reading(place: str, succeeded: int, latency_us: int, lost: Counter[Loss]) -> Reading:
    """Return what either kind of log says of a run, apart from its rate."""
    identity: Facts = {Fact.TOOL: Tool.PGBENCH_LOG}
    reading = Reading(place=place, unit="transactions/s", identity=identity, warnings=[_LOG_ONLY])
    reading.printed["transactions"] = succeeded
    reading.lost_transactions = dict(lost)
    if succeeded:
        mean_ms = reading.printed["latency_avg_ms"] = latency_us / succeeded / 1000
        reading.latencies["mean"] = Rounded(mean_ms, 0)
    return reading


@dataclass(slots=True)
class _Client:
    # pgbench numbers each client's transactions.
    first_number: int
    start_us: int
    last_number: int = 0
    end_us: int = 0
    lines: int = 0
    succeeded: int = 0
    failed: int = 0
    latency_us: int = 0

    @property
    def transactions(self) -> int:
        """Return how many it ran, which under --sampling-rate is more than it logged."""
        return self.last_number - self.first_number + 1


@dataclass
class _Run:
    clients: dict[str, _Client] = field(default_factory=dict)
    lost: Counter[Loss] = field(default_factory=Counter)
    is_rate_limited: bool = False

    def add(self, row: re.Match[str]) -> bool:
        """Add a transaction, or return False if its client counts anew, as in the next run."""
        name, number_text, outcome, seconds, microseconds, optional_columns = row.groups()
        number, end_us = int(number_text), int(seconds) * 10**6 + int(microseconds)
        succeeded = outcome.isdecimal()
        latency_us = int(outcome) if succeeded else 0
        if not (client := self.clients.get(name)):
            client = self.clients[name] = _Client(number, end_us - latency_us)
        elif number < client.last_number:
            return False
        client.last_number, client.end_us = number, end_us
        client.lines += 1
        client.latency_us += latency_us
        if succeeded:
            client.succeeded += 1
        else:
            loss = _LOSS_BY_OUTCOME.get(outcome.lower())
            if loss:
                self.lost[loss] += 1
            if loss is not Loss.SKIP:
                client.failed += 1
        if optional_columns and not self.is_rate_limited:
            columns = optional_columns.split()
            self.is_rate_limited = len(columns) == 2 or int(columns[0]) > _MOST_RETRIES
        return True


def _client_gone(clients: dict[str, _Client], start_us: int, end_us: int) -> str | None:
    """Return a problem if a client stopped long before the others."""
    highest_number = max(client.last_number for client in clients.values())
    for name, client in clients.items():
        pace_us = (client.end_us - client.start_us) / client.lines
        is_silent = end_us - client.end_us > _SILENT_TURNS * pace_us
        ended_early = client.end_us - start_us < _NEARLY_ALL * (end_us - start_us)
        # Under -t a client may be done early, but then it has done as many as any other.
        if is_silent and ended_early and client.last_number < _NEARLY_ALL * highest_number:
            return f"client {name} aborted, or its lines are cut off: it ends before the others"
    return None


def _detailed_reading(place: str, run: _Run) -> Reading:
    clients = run.clients.values()
    start_us = min(client.start_us for client in clients)
    end_us = max(client.end_us for client in clients)
    succeeded = sum(client.succeeded for client in clients)
    latency_us = sum(client.latency_us for client in clients)
    reading = _reading(place, succeeded, latency_us, run.lost)
    reading.identity[Fact.CLIENTS] = str(len(clients))
    reading.identity[Fact.RATE_LIMIT] = "set" if run.is_rate_limited else NONE
    reading.printed["failed_transactions"] = sum(client.failed for client in clients)
    reading.invalid = _client_gone(run.clients, start_us, end_us)
    # Equal counts, or one client's round count, are a sign of -t. Then the time is only a result.
    counts = [client.transactions for client in clients]
    if len(set(counts)) == 1 and (len(counts) > 1 or counts[0] % 10 == 0 or counts[0] < 10):
        reading.conditions["transactions per client"] = str(counts[0])
    else:
        reading.conditions[Fact.DURATION] = f"{(end_us - start_us) / 1e6:.0f} s"
    if end_us > start_us:
        transactions_per_line = max(1, sum(counts) / sum(client.lines for client in clients))
        reading.work = succeeded * transactions_per_line / (end_us - start_us) * 1e6
    return reading


@dataclass
class _Thread:
    first_start: int
    last_start: int
    # The run began somewhere within the first interval, so its transactions give no rate.
    first_transactions: int
    intervals: int = 0
    transactions: int = 0
    latency_us: int = 0
    failed: int = 0
    lost: Counter[Loss] = field(default_factory=Counter)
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


def _aggregate_reading(place: str, threads: list[_Thread]) -> Reading:
    transactions = sum(thread.transactions for thread in threads)
    latency_us = sum(thread.latency_us for thread in threads)
    is_rate_limited = any(thread.is_rate_limited for thread in threads)
    lost = sum((thread.lost for thread in threads), Counter[Loss]())
    reading = _reading(place, transactions, latency_us, lost)
    # Without --failures-detailed the columns of failures are 0, so that 0 says nothing.
    reading.printed["failed_transactions"] = sum(thread.failed for thread in threads) or None
    reading.identity[Fact.RATE_LIMIT] = "set" if is_rate_limited else NONE
    intervals = [thread.intervals for thread in threads]
    reading.printed["log_intervals"] = max(intervals)
    if all(thread.seconds for thread in threads):
        reading.work = sum(thread.rate for thread in threads)
        reading.conditions[Fact.DURATION] = f"{max(thread.seconds for thread in threads)} s"
        reading.conditions["threads"] = str(len(threads))
    if min(intervals) < max(intervals) - 1:
        reading.invalid = "a thread aborted, or its file is cut off: it ends before the others"
    return reading


class _AggregateLog:
    """An _AggregateLog adds up the intervals of each thread, of any number of runs."""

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
        columns = [int(column) for column in row[4].split()]
        thread.failed += sum(columns[_FAILURES])
        thread.lost[Loss.SKIP] += sum(columns[_SKIPPED])
        thread.lost[Loss.ERROR] += sum(columns[_ERRORS])
        if any(columns[_LAG]):
            thread.is_rate_limited = True

    def readings(self, place: str) -> list[Reading]:
        """Return a reading for each run. Threads that began within a second are of one run."""
        runs: list[list[_Thread]] = []
        for thread in sorted(self._threads, key=lambda thread: thread.first_start):
            if runs and thread.first_start - runs[-1][0].first_start <= 1:
                runs[-1].append(thread)
            else:
                runs.append([thread])
        return [_aggregate_reading(place, threads) for threads in runs]


def log_readings(place: str, files: Iterable[Iterable[str]]) -> list[Reading]:
    """Return the runs in a log, given the lines of each thread's file."""
    runs, aggregate_log, is_cut_off = [_Run()], _AggregateLog(), False
    for lines in files:
        line, row = "", None
        for line in lines:
            if row := _TRANSACTION.search(line):
                if not runs[-1].add(row):
                    runs.append(_Run())
                    runs[-1].add(row)
            elif row := _INTERVAL.search(line):
                aggregate_log.add(row)
        # The file's last line has only numbers, but too few of them for a row.
        if not row and line.replace(" ", "").isdecimal():
            is_cut_off = True
    readings = [_detailed_reading(place, run) for run in runs if run.clients]
    readings += aggregate_log.readings(place)
    for reading in readings:
        if reading.work:
            reading.printed["transactions_per_second"] = reading.work
        elif not reading.invalid:
            reading.invalid = "it has too few transactions to give a rate"
    if is_cut_off and readings:
        readings[-1].invalid = "it is cut off within a line"
    return readings
