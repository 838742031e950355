"""These statements take a freshly started server to a steady state."""

from collections.abc import Iterator

from pgbenchctl.model.suite.statements import StatementData
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.server import Server

_ROWS_PER_STATEMENT = 1_000_000
# The warm-up uses indexes whatever the arm's config says, since a scan bypasses shared buffers.
_BY_INDEX = (
    "SET LOCAL enable_indexscan = on; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0; "
    "SET LOCAL jit = off; "
)


def _over_all_rows(statement: str, dataset: StatementData) -> Iterator[str]:
    for table in dataset.table_numbers:
        for first in range(1, dataset.rows + 1, _ROWS_PER_STATEMENT):
            last = min(dataset.rows, first + _ROWS_PER_STATEMENT - 1)
            yield _BY_INDEX + statement.format(n=table, first=first, last=last)


def fill_buffers(server: Server, dataset: StatementData) -> None:
    # On a server without contrib, `page_reads` fills the buffers, a little less completely.
    if server.query("SELECT 1 FROM pg_extension WHERE extname = 'pg_prewarm'"):
        for table in dataset.table_numbers:
            for relation in dataset.relations:
                server.query(f"SELECT pg_prewarm('{relation.format(n=table)}')")


def analyze(server: Server, dataset: StatementData) -> None:
    """Draw new statistics, so that one lucky sample cannot favour an arm in every round."""
    for table in dataset.table_numbers:
        server.query(dataset.analyze.format(n=table))


def page_reads(dataset: StatementData) -> Iterator[str]:
    """Yield reads that map every page into the backend that runs them."""
    for statement in dataset.touch:
        yield from _over_all_rows(statement, dataset)


def dirty_every_page(server: Server, dataset: StatementData) -> None:
    """Get past the burst of full-page images that follows a start."""
    for statement in _over_all_rows(dataset.dirty, dataset):
        server.query(statement)
    maintenance.flush_wal(server)
