"""This module reads pgbench's --log. A whole log is one run: its lines are no repeats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.importers.numbers import known_numbers
from pgbenchctl.importers.pgbench.aggregate_log import INTERVAL, AggregateLog
from pgbenchctl.importers.tool import Tool
from pgbenchctl.model.saved import NONE, Fact, Reading
from pgbenchctl.model.warning import RunWarning, WarningCode

_TRANSACTION = re.compile(
    r"(?:^|\s)(\d{1,6})\s+(\d{1,18})\s+(\d{1,18}|skipped|failed|serialization|deadlock)"
    r"\s+\d{1,3}\s+(\d{10})\s+(\d{1,6})((?:\s+-?\d{1,18}){0,2})$",
    re.IGNORECASE,
)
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
    rows = [line for line in first_lines if _TRANSACTION.search(line) or INTERVAL.search(line)]
    return bool(rows) and 2 * len(rows) >= len(first_lines) - 2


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
        elif outcome.lower() != "skipped":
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


def _reading(place: str, run: _Run) -> Reading:
    clients = run.clients.values()
    start_us = min(client.start_us for client in clients)
    end_us = max(client.end_us for client in clients)
    succeeded = sum(client.succeeded for client in clients)
    latency_us = sum(client.latency_us for client in clients)
    identity: dict[str, str] = {
        Fact.TOOL: Tool.PGBENCH_LOG,
        Fact.CLIENTS: str(len(clients)),
        Fact.RATE_LIMIT: "set" if run.is_rate_limited else NONE,
    }
    failed = sum(client.failed for client in clients)
    reading = Reading(
        place=place,
        unit="transactions/s",
        identity=identity,
        counters=known_numbers(transactions=succeeded, failed_transactions=failed),
        latency_ms={"avg": latency_us / succeeded / 1000} if succeeded else {},
        invalid=_client_gone(run.clients, start_us, end_us),
    )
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


def log_readings(place: str, files: Iterable[Iterable[str]]) -> list[Reading]:
    """Return the runs in a log, given the lines of each thread's file."""
    runs, aggregate_log, is_cut_off = [_Run()], AggregateLog(), False
    for lines in files:
        line, row = "", None
        for line in lines:
            if row := _TRANSACTION.search(line):
                if not runs[-1].add(row):
                    runs.append(_Run())
                    runs[-1].add(row)
            elif row := INTERVAL.search(line):
                aggregate_log.add(row)
        # The file's last line has only numbers, but too few of them for a row.
        if not row and line.replace(" ", "").isdecimal():
            is_cut_off = True
    readings = [_reading(place, run) for run in runs if run.clients] + aggregate_log.readings(place)
    for reading in readings:
        reading.warnings.append(_LOG_ONLY)
        if reading.work:
            reading.printed_rates["transactions_per_second"] = reading.work
        elif not reading.invalid:
            reading.invalid = "it has too few transactions to give a rate"
    if is_cut_off and readings:
        readings[-1].invalid = "it is cut off within a line"
    return readings
