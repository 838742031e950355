"""An insert suite has the steps of the Insert Benchmark, in which each client has a table."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.model.suite.base import Dataset, Maintenance, SequenceSuite, Test
from pgbenchctl.model.units import MB

# This is the default of maintenance_work_mem.
_SORT_BYTES = 64 * MB


@dataclass(frozen=True)
class Query:
    label: str
    # {n} stands for the table's number.
    sql: str
    # The query takes `count` values of this type, which are drawn like those of the column.
    column: str
    type: str
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class InsertStep(Test):
    writes: bool = True
    # Each client inserts so many rows, in batches of this size.
    rows: int
    batch: int
    # This is rows a second for each client: a limit beside queries, and elsewhere a guess.
    pace: int
    deletes: bool = False
    indexes: tuple[str, ...] = ()
    queries: tuple[Query, ...] = ()
    # The second client starts after the lead, and each later one after the stagger.
    lead_seconds: float = 0
    stagger_seconds: float = 0
    # The rows' timestamps start here and follow `pace`, so that every arm gets the same ones.
    first_second: int = 0
    kind: Literal["run"] = "run"


@dataclass(frozen=True, kw_only=True)
class InsertData(Dataset):
    tables: int
    create: tuple[str, ...]
    insert: str
    delete: str
    # Prices have cents if this is set, and are whole numbers otherwise.
    real_prices: bool
    # If this is set, a client looks up its table's oldest row again after so many deletes.
    deletes_per_tail: int | None

    @property
    def table_numbers(self) -> range:
        return range(1, self.tables + 1)


@dataclass(frozen=True, kw_only=True)
class InsertSuite(SequenceSuite):
    tests: tuple[InsertStep, ...]
    dataset: InsertData
    steps: tuple[InsertStep | Maintenance, ...]
    # A client inserts, deletes, queries and looks up the oldest row on a connection each.
    connections_per_client: int = 4

    def working_memory_bytes(self, clients: int) -> int:
        """Count the sorts, since all clients build their own indexes at once."""
        return (clients - 1) * min(_SORT_BYTES, self.dataset.bytes // 4 // clients)
