"""A record counts the events that ended within a window, whenever the clients tell of them.

Under a rate limit, the latencies are instead of the events that were due within it. Otherwise a
stall that outlasts the window would be in none.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from pgbenchctl.model.latencies import Latencies
from pgbenchctl.runner.windows.traffic import Batch

# Each second has buckets 2% wide, since an hour of finer ones would take too much memory.
_BUCKETS_PER_E_IN_A_SECOND = 50
# The shortest lag is kept for each slot of this length.
_SLOT_SECONDS = 0.02
# A backlog counts from this many seconds, and from this share of the window.
_SHORTEST_BACKLOG_SECONDS, _SMALLEST_BACKLOG_SHARE = 0.05, 0.02


def _one_second() -> Latencies:
    return Latencies(_BUCKETS_PER_E_IN_A_SECOND)


@dataclass
class Record:
    # These are seconds since 1970, which are set as the window opens and closes.
    start: float = math.inf
    end: float = math.inf
    latencies: Latencies = field(default_factory=Latencies)
    events: int = 0
    rows: float = 0
    failures: int = 0
    retries: int = 0
    _by_second: dict[int, Latencies] = field(default_factory=lambda: defaultdict(_one_second))
    _shortest_lags: dict[int, float] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def _add_lags(self, batch: Batch) -> None:
        for end, lag in zip(batch.ends, batch.lags, strict=False):
            slot = int((end - self.start) / _SLOT_SECONDS)
            self._shortest_lags[slot] = min(lag, self._shortest_lags.get(slot, lag))

    def _add_seconds(self, batch: Batch) -> None:
        first, last = (int(batch.ends[place] - self.start) for place in (0, -1))
        for second in range(first, last + 1):
            part = batch.between(self.start + second, self.start + second + 1)
            self._by_second[second].add(part.latencies_ns)

    def _due_within(self, batch: Batch) -> list[int]:
        pairs = zip(batch.ends, batch.latencies_ns, strict=True)
        return [ns for end, ns in pairs if self.start <= end - ns / 1e9 < self.end]

    def add_queued(self, last: Batch, seconds_apart: float) -> None:
        """Add the events that never ran, as they were due behind a client's last one.

        Each gets the time until that one ended, which is the least that it would have taken.
        """
        if last.ends and (ended := last.ends[-1]) > self.end:
            due = max(self.start, ended - last.latencies_ns[-1] / 1e9)
            places = range(1, int((self.end - due) / seconds_apart) + 1)
            self.latencies.add([round(1e9 * (ended - due - own * seconds_apart)) for own in places])

    def add(self, batches: list[Batch]) -> None:
        for whole in batches:
            batch = whole.between(self.start, self.end)
            self.latencies.add(self._due_within(whole) if whole.lags else batch.latencies_ns)
            self.events += len(batch.ends)
            self.rows += sum(batch.rows)
            self.failures += len(batch.failures)
            self.retries += len(batch.retries)
            self._add_lags(batch)
            if batch.ends:
                self._add_seconds(batch)

    def whole_seconds(self) -> list[Latencies]:
        return [self._by_second[second] for second in range(int(self.seconds))]

    def backlog_seconds(self) -> float | None:
        """Return how late the last events began, if the clients fell ever further behind.

        A stall is no backlog: before it the shortest lag is 0, and after it that lag shrinks.
        """
        lags = [lag for _, lag in sorted(self._shortest_lags.items())]
        least = max(_SHORTEST_BACKLOG_SECONDS, _SMALLEST_BACKLOG_SHARE * self.seconds)
        if not lags or lags[-1] < least:
            return None
        if not (size := len(lags) // 4):
            return lags[-1]
        second, third, last = (min(lags[size * part : size * (part + 1)]) for part in (1, 2, 3))
        return lags[-1] if second < third < last and third > least / 2 else None
