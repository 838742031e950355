"""These types are what a client's processes are told, and what they report back."""

import ctypes
from bisect import bisect_left
from dataclasses import dataclass, field

from pgbenchctl.model.suite.inserts import InsertData, InsertStep

# These are the upper bounds of the published histogram, in seconds. One more bucket takes the rest.
BOUNDS = (256e-6, 1e-3, 4e-3, 16e-3, 64e-3, 256e-3, 1.0, 4.0, 16.0)


@dataclass
class Tally:
    """A Tally counts what one connection did, in memory that grows only with the seconds."""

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


class Shared(ctypes.Structure):
    """A client's writer tells its querier the table's oldest id here, and that it is done."""

    _fields_ = (("tail", ctypes.c_int64), ("done", ctypes.c_bool))


@dataclass(frozen=True)
class Job:
    conninfo: str
    dataset: InsertData
    step: InsertStep
    table: int
    seed: str
    # The step starts at `origin` and this client at `start`, both on the monotonic clock.
    origin: float
    start: float
    shared: Shared

    def delete_statement(self, rows: int) -> str:
        tail = self.shared.tail
        return self.dataset.delete.format(n=self.table, tail=tail, end=tail + rows, batch=rows)

    def id_query(self, function: str) -> str:
        """Return the query for the `min` or `max` id of this client's table."""
        return f"SELECT {function}(transactionid) FROM pi{self.table}"


@dataclass
class Outcome:
    """An Outcome is what one writer or querier did in a step."""

    table: int
    began: float
    ended: float
    # The keys are the connections' roles: insert, delete, query, and tail to find the oldest id.
    tallies: dict[str, Tally]
    backends: list[int] = field(default_factory=list)
    cpu_seconds: float = 0.0
    # In this part of that time, the process only kept its core awake.
    idle_cpu_seconds: float = 0.0
    peak_bytes: int = 0
    backend_read_bytes: int | None = None
