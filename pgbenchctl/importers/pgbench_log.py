"""pgbench's --log. Its lines are no repeats: a whole log is one run, and one sample."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pgbenchctl.importers.pgbench_intervals import INTERVAL, Intervals
from pgbenchctl.model import saved
from pgbenchctl.model.saved import NONE, Figure, Reading, numbers
from pgbenchctl.model.warning import RunWarning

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
_CAUTION = RunWarning(
    "log-only",
    "A pgbench log does not say its script or scale, whether the run finished, or whether other "
    "threads wrote logs too. Give the folder with all of them, or better the summary.",
)


def is_log(first_lines: list[str]) -> bool:
    rows = sum(bool(_TRANSACTION.search(line) or INTERVAL.search(line)) for line in first_lines)
    return rows > 0 and 2 * rows >= len(first_lines) - 2


@dataclass(slots=True)
class _Client:
    first_number: int
    start_us: int
    last_number: int = 0
    end_us: int = 0
    lines: int = 0
    succeeded: int = 0
    failed: int = 0
    latency_us: int = 0

    @property
    def numbered(self) -> int:
        """More than its lines under --sampling-rate."""
        return self.last_number - self.first_number + 1


@dataclass
class _Log:
    clients: dict[str, _Client] = field(default_factory=dict)
    throttled: bool = False

    def add(self, row: tuple[str, ...]) -> bool:
        """False if a client counts from the start again, as it does in the next run."""
        name, number, outcome = row[0], int(row[1]), row[2]
        succeeded = outcome.isdecimal()
        end, latency = int(row[3]) * 10**6 + int(row[4]), int(outcome) if succeeded else 0
        if not (client := self.clients.get(name)):
            client = self.clients[name] = _Client(number, end - latency)
        elif number < client.last_number:
            return False
        client.last_number, client.end_us = number, end
        client.lines += 1
        client.succeeded += succeeded
        client.latency_us += latency
        client.failed += not succeeded and outcome.lower() != "skipped"
        if row[5] and not self.throttled:
            extra = row[5].split()
            self.throttled = len(extra) == 2 or int(extra[0]) > _MOST_RETRIES
        return True


def _client_gone(clients: dict[str, _Client], start: int, end: int) -> str | None:
    """Under -t a client may be done early, but then it has done as many as any other."""
    most = max(each.last_number for each in clients.values())
    for name, each in clients.items():
        silent = end - each.end_us > _SILENT_TURNS * (each.end_us - each.start_us) / each.lines
        early = each.end_us - start < _NEARLY_ALL * (end - start)
        if silent and early and each.last_number < _NEARLY_ALL * most:
            return f"client {name} aborted, or its lines are cut off: it ends before the others"
    return None


def _reading(place: str, log: _Log) -> Reading:
    clients = log.clients.values()
    start, end = min(c.start_us for c in clients), max(c.end_us for c in clients)
    done, counts = sum(c.succeeded for c in clients), [c.numbered for c in clients]
    identity = {
        saved.TOOL: saved.LOG,
        saved.CLIENTS: str(len(clients)),
        saved.RATE_LIMIT: "set" if log.throttled else NONE,
    }
    found = Reading(
        place, "transactions/s", identity, problem=_client_gone(log.clients, start, end)
    )
    # Under -t the time is a result, and no condition.
    if len(set(counts)) == 1 and (len(counts) > 1 or counts[0] % 10 == 0 or counts[0] < 10):
        found.conditions["transactions per client"] = str(counts[0])
    else:
        found.conditions[saved.DURATION] = f"{(end - start) / 1e6:.0f} s"
    found.metrics = numbers(
        {
            "transactions": done,
            "latency_avg_ms": sum(c.latency_us for c in clients) / done / 1000 if done else None,
            "failed_transactions": sum(c.failed for c in clients),
        }
    )
    if end > start:
        unsampled = done * max(1, sum(counts) / sum(c.lines for c in clients))
        found.rate = Figure(unsampled / (end - start) * 1e6)
    return found


def readings(place: str, files: Iterable[Iterable[str]]) -> list[Reading]:
    """`files` are the lines of each thread's file."""
    logs, intervals, cut_off = [_Log()], Intervals(), False
    for lines in files:
        line, row = "", None
        for line in lines:
            if row := _TRANSACTION.search(line):
                if not logs[-1].add(row.groups()):
                    logs.append(_Log())
                    logs[-1].add(row.groups())
            elif row := INTERVAL.search(line):
                intervals.add(row.groups())
        cut_off |= not row and line.replace(" ", "").isdecimal()
    found = [_reading(place, log) for log in logs if log.clients] + intervals.readings(place)
    for each in found:
        each.notices.append(_CAUTION)
        if each.rate and each.rate.value:
            each.metrics["transactions_per_second"] = each.rate.value
        else:
            each.problem = each.problem or "it has too few transactions to give a rate"
    if cut_off and found:
        found[-1].problem = "it is cut off within a line"
    return found
