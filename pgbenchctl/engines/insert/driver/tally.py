"""A tally counts what one connection did, in memory that grows only with the seconds."""

from bisect import bisect_left
from dataclasses import dataclass, field

# These are the upper bounds of the published histogram, in seconds. One more bucket takes the rest.
BOUNDS = (256e-6, 1e-3, 4e-3, 16e-3, 64e-3, 256e-3, 1.0, 4.0, 16.0)


@dataclass
class Tally:
    # This is the step's start, on the monotonic clock.
    origin: float
    # Operations are rows or queries, as the benchmark counts them. Rows are as the server replied.
    operations: int = 0
    rows: int = 0
    backend_cpu_seconds: float = 0.0
    histogram: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    # A statement counts in the second in which it ended.
    per_second: list[int] = field(default_factory=list)
    slowest: list[float] = field(default_factory=list)

    def add(self, sent: float, ended: float, operations: int, rows: int) -> None:
        second, latency = int(ended - self.origin), ended - sent
        while len(self.per_second) <= second:
            self.per_second.append(0)
            self.slowest.append(0.0)
        self.operations += operations
        self.rows += rows
        self.histogram[bisect_left(BOUNDS, latency)] += 1
        self.per_second[second] += operations
        if latency > self.slowest[second]:
            self.slowest[second] = latency
