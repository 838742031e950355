"""This module fills the tables, ages them, and warms them up on a freshly started server."""

import random
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.statements import StatementData, StatementSuite
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.cluster import maintenance, sql
from pgbenchctl.runner.cluster.server import Server

_ROWS_PER_CHUNK = 250
_ROWS_PER_STATEMENT = 1_000_000
_PAGES_PER_TURN = 256
_HAS_PREWARM = "SELECT 1 FROM pg_extension WHERE extname = 'pg_prewarm'"
_PAGES = "SELECT pg_relation_size('{}') / current_setting('block_size')::int"
_PREWARM = "SELECT pg_prewarm('{}', 'buffer', 'main', {}, {})"
# The warm-up uses indexes whatever the arm's config says, since a scan bypasses shared buffers.
_BY_INDEX = (
    "SET LOCAL enable_indexscan = on; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0; "
    "SET LOCAL jit = off; "
)


def _copy(server: Server, dataset: StatementData, table: int, rng: random.Random) -> None:
    columns = [values.source(column, rng, dataset.rows) for column in dataset.columns]
    connection = server.admin
    server.query(dataset.copy.format(n=table))
    for first in range(0, dataset.rows, _ROWS_PER_CHUNK):
        count = min(_ROWS_PER_CHUNK, dataset.rows - first)
        lines = [b"\t".join([column()[0] for column in columns]) for _ in range(count)]
        connection.put_copy_data(b"\n".join(lines) + b"\n")
    connection.put_copy_end()
    while result := connection.get_result():
        sql.checked(result)


def load(server: Server, plan: Plan, dataset: StatementData) -> None:
    maintenance.drop_templates(server)
    if server.offers_extension("pg_prewarm"):
        server.query("CREATE EXTENSION pg_prewarm")
    for table in dataset.table_numbers:
        for statement in dataset.create:
            server.query(statement.format(n=table))
        _copy(server, dataset, table, random.Random(plan.data_stream("load", table)))
        for statement in dataset.after_copy:
            server.query(statement.format(n=table))


def age(server: Server, plan: Plan, suite: StatementSuite) -> None:
    # Aging finds rows by key even where the arm's config forbids it.
    server.query("SET enable_indexscan = on")
    for test in suite.aging:
        writes = tuple(statement for statement in test.statements if statement.writes)
        seed = plan.data_stream("aging", test.name)
        maker = EventMaker(replace(test, statements=writes), suite.dataset, True, seed)
        server.query("DEALLOCATE ALL")
        maker.prepare(server.admin)
        for _ in range(suite.aging_events):
            for name, row in maker.make():
                sql.checked(server.admin.exec_prepared(name, row))


def _over_all_rows(statement: str, dataset: StatementData) -> Iterator[str]:
    for table in dataset.table_numbers:
        for first in range(1, dataset.rows + 1, _ROWS_PER_STATEMENT):
            last = min(dataset.rows, first + _ROWS_PER_STATEMENT - 1)
            yield _BY_INDEX + statement.format(n=table, first=first, last=last)


def fill_buffers(servers: list[Server], dataset: StatementData) -> None:
    """Fill the servers' buffers by turns, a little at a time.

    The host's free memory is not all equally fast, and a server that ran ahead would get the
    first of it. On a server without contrib, `page_reads` fills the buffers, less completely.
    """
    able = [server for server in servers if server.query(_HAS_PREWARM)]
    for table in dataset.table_numbers:
        for relation in (name.format(n=table) for name in dataset.relations):
            sizes = {server: int(server.query(_PAGES.format(relation))[0][0]) for server in able}
            for first in range(0, max(sizes.values(), default=0), _PAGES_PER_TURN):
                for server, pages in sizes.items():
                    if first < pages:
                        last = min(pages, first + _PAGES_PER_TURN) - 1
                        server.query(_PREWARM.format(relation, first, last))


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
    # A page is past the burst once it has changed, whether or not its image was written.
    with server.reloaded_with("full_page_writes", "off"):
        for statement in _over_all_rows(dataset.dirty, dataset):
            server.query(statement)
    maintenance.flush_wal(server)
