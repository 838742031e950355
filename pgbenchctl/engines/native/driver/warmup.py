"""The statements that take a freshly started server to a steady state."""

from __future__ import annotations

from collections.abc import Iterator

from pgbenchctl.runner.cluster import drain
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.plan import Json

_ROWS_PER_STATEMENT = 1_000_000
# Warming goes by index whatever the arm's config says: a scan would bypass shared buffers.
_BY_INDEX = (
    "SET LOCAL enable_indexscan = on; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0; "
    "SET LOCAL jit = off; "
)


def _tables(dataset: Json) -> range:
    return range(1, dataset["tables"] + 1)


def _over_all_rows(statement: str, dataset: Json) -> Iterator[str]:
    for table in _tables(dataset):
        for first in range(1, dataset["rows"] + 1, _ROWS_PER_STATEMENT):
            last = min(dataset["rows"], first + _ROWS_PER_STATEMENT - 1)
            yield _BY_INDEX + statement.format(n=table, first=first, last=last)


def fill_buffers(server: Server, dataset: Json) -> None:
    # Without contrib, `touching` fills the buffers too, a little less completely.
    if server.query("SELECT 1 FROM pg_extension WHERE extname = 'pg_prewarm'"):
        for table in _tables(dataset):
            for relation in dataset["relations"]:
                server.query(f"SELECT pg_prewarm('{relation.format(n=table)}')")


def analyze(server: Server, dataset: Json) -> None:
    """Draw new statistics, so that one lucky sample cannot favour an arm in every round."""
    for table in _tables(dataset):
        server.query(dataset["analyze"].format(n=table))


def touching(dataset: Json) -> Iterator[str]:
    """Reads that map every page into the backend that runs them."""
    for statement in dataset["touch"]:
        yield from _over_all_rows(statement, dataset)


def dirty_every_page(server: Server, dataset: Json) -> None:
    """Get past the burst of full-page images that follows a start."""
    for statement in _over_all_rows(dataset["dirty"], dataset):
        server.query(statement)
    drain.flush_wal(server)
