"""This module fills the tables, and ages them with the suite's own writes."""

import random
from dataclasses import replace

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.statements import StatementData, StatementSuite
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server

_ROWS_PER_CHUNK = 250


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
    # The templates are dropped because they hold two thirds of the files that each round copies.
    for name in ("template0", "template1"):
        server.query(f"ALTER DATABASE {name} IS_TEMPLATE false")
        server.query(f"DROP DATABASE {name}")
    if server.offers_extension("pg_prewarm"):
        server.query("CREATE EXTENSION pg_prewarm")
    for table in dataset.table_numbers:
        for statement in dataset.create:
            server.query(statement.format(n=table))
        _copy(server, dataset, table, plan.random("load", table))
        for statement in dataset.after_copy:
            server.query(statement.format(n=table))


def age(server: Server, plan: Plan, suite: StatementSuite) -> None:
    # Aging finds rows by key even where the arm's config forbids it.
    server.query("SET enable_indexscan = on")
    for test in suite.aging:
        writes = tuple(statement for statement in test.statements if statement.writes)
        seed = plan.stream("aging", test.name)
        maker = EventMaker(replace(test, statements=writes), suite.dataset, True, seed)
        server.query("DEALLOCATE ALL")
        maker.prepare(server.admin)
        for _ in range(suite.aging_events):
            for name, row in maker.make():
                sql.checked(server.admin.exec_prepared(name, row))
