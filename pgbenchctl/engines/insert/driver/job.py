"""These types are what a client's processes are told, and what they report back."""

import ctypes
from dataclasses import dataclass, field

from pgbenchctl.engines.insert.driver.tally import Tally
from pgbenchctl.model.suite.inserts import InsertData, InsertStep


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
