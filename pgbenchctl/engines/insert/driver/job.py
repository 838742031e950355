"""What a client's processes are told, and what they tell back."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass, field

from psycopg.pq.abc import PGconn

from pgbenchctl.engines.insert.driver.tally import Tally
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.plan import Json


class Shared(ctypes.Structure):
    """Between a client's writer and its querier."""

    _fields_ = (("tail", ctypes.c_int64), ("done", ctypes.c_bool))


@dataclass(frozen=True)
class Job:
    conninfo: str
    dataset: Json
    step: Json
    table: int
    seed: str
    # On the monotonic clock: the step's start, and this client's.
    origin: float
    start: float
    shared: Shared

    def connect(self) -> PGconn:
        connection = sql.connect(self.conninfo)
        # Waiting is our doing, not the workload's.
        sql.query(connection, sql.set_timeouts("'0'", "idle_session_timeout"))
        return connection

    def delete_statement(self, rows: int) -> str:
        text: str = self.dataset["delete"]
        tail = self.shared.tail
        return text.format(n=self.table, tail=tail, end=tail + rows, batch=rows)

    def extreme(self, function: str) -> str:
        return f"SELECT {function}(transactionid) FROM pi{self.table}"


@dataclass
class Work:
    """Of one process."""

    table: int
    began: float
    ended: float
    # By role: insert, delete, query, and tail for the connection that finds it.
    tallies: dict[str, Tally]
    backends: list[int] = field(default_factory=list)
    cpu_seconds: float = 0.0
    # The part of that in which it only kept its core awake.
    idle_cpu_seconds: float = 0.0
    peak_bytes: int = 0
    backend_read_bytes: int | None = None
