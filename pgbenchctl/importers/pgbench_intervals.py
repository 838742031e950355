"""A log that pgbench wrote with --aggregate-interval."""

import re
from dataclasses import dataclass

from pgbenchctl.model import saved
from pgbenchctl.model.saved import NONE, Figure, Reading, numbers

INTERVAL = re.compile(r"(?:^|\s)(\d{10})\s+(\d{1,18})\s+(\d{1,30})((?:\s+-?\d{1,40}){3,12})$")


@dataclass
class _Thread:
    first_start: int
    last_start: int
    # The run began somewhere within the first interval, so that one gives no rate.
    in_first: int
    intervals: int = 0
    transactions: int = 0
    latency_us: int = 0
    throttled: bool = False

    @property
    def seconds(self) -> int:
        return self.last_start - self.first_start

    def goes_on_at(self, start: int) -> bool:
        """pgbench logs empty intervals too, so after a gap comes another run."""
        step = start - self.last_start
        return step > 0 and step * (self.intervals - 1) == self.seconds


def _reading(place: str, threads: list[_Thread]) -> Reading:
    done = sum(each.transactions for each in threads)
    limit = "set" if any(each.throttled for each in threads) else NONE
    found = Reading(place, "transactions/s", {saved.TOOL: saved.LOG, saved.RATE_LIMIT: limit})
    found.metrics = numbers(
        {
            "transactions": done,
            "latency_avg_ms": sum(t.latency_us for t in threads) / done / 1000 if done else None,
            "log_intervals": max(each.intervals for each in threads),
        }
    )
    if all(each.seconds for each in threads):
        found.rate = Figure(sum((t.transactions - t.in_first) / t.seconds for t in threads))
        found.conditions[saved.DURATION] = f"{max(each.seconds for each in threads)} s"
        found.conditions["threads"] = str(len(threads))
    if min(each.intervals for each in threads) < found.metrics["log_intervals"] - 1:
        found.problem = "a thread aborted, or its file is cut off: it ends before the others"
    return found


class Intervals:
    def __init__(self) -> None:
        self._threads: list[_Thread] = []

    def add(self, row: tuple[str, ...]) -> None:
        start, done = int(row[0]), int(row[1])
        if not (self._threads and self._threads[-1].goes_on_at(start)):
            self._threads.append(_Thread(start, start, done))
        thread = self._threads[-1]
        thread.last_start = start
        thread.intervals += 1
        thread.transactions += done
        thread.latency_us += int(row[2])
        thread.throttled |= any(int(lag) for lag in row[3].split()[3:7])

    def readings(self, place: str) -> list[Reading]:
        """Threads that began within a second of each other are one run."""
        runs: list[list[_Thread]] = []
        for thread in sorted(self._threads, key=lambda each: each.first_start):
            if runs and thread.first_start - runs[-1][0].first_start <= 1:
                runs[-1].append(thread)
            else:
                runs.append([thread])
        return [_reading(place, threads) for threads in runs]
