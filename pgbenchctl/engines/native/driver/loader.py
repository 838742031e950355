"""Fills the tables, and ages them with the suite's own writes."""

from __future__ import annotations

import random

from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.plan import Json, Plan

_ROWS_PER_CHUNK = 250


def _copy(server: Server, dataset: Json, table: int, rng: random.Random) -> None:
    columns = [values.source(column, rng, dataset["rows"]) for column in dataset["columns"]]
    connection = server.admin
    server.query(dataset["copy"].format(n=table))
    for first in range(0, dataset["rows"], _ROWS_PER_CHUNK):
        count = min(_ROWS_PER_CHUNK, dataset["rows"] - first)
        lines = [b"\t".join([column()[0] for column in columns]) for _ in range(count)]
        connection.put_copy_data(b"\n".join(lines) + b"\n")
    connection.put_copy_end()
    while result := connection.get_result():
        sql.checked(result)


def _load(server: Server, plan: Plan) -> None:
    dataset = plan.suite["dataset"]
    # They have two thirds of the files that each round copies.
    for name in ("template0", "template1"):
        server.query(f"ALTER DATABASE {name} IS_TEMPLATE false")
        server.query(f"DROP DATABASE {name}")
    if server.query("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_prewarm'"):
        server.query("CREATE EXTENSION pg_prewarm")
    for table in range(1, dataset["tables"] + 1):
        for statement in dataset["create"]:
            server.query(statement.format(n=table))
        _copy(server, dataset, table, plan.random("load", table))
        for statement in dataset["after_copy"]:
            server.query(statement.format(n=table))


def _age(server: Server, plan: Plan) -> None:
    connection = server.admin
    # Aging finds rows by key even where the arm's config forbids it.
    server.query("SET enable_indexscan = on")
    for test in plan.suite["aging"]:
        writes = {**test, "statements": [each for each in test["statements"] if each["writes"]]}
        maker = EventMaker(writes, plan.suite["dataset"], True, plan.stream("aging", test["name"]))
        server.query("DEALLOCATE ALL")
        for each in maker.prepared:
            sql.checked(connection.prepare(each.name, each.sql, each.types))
        for _ in range(plan.suite["aging_events"]):
            for name, row in maker.make():
                sql.checked(connection.exec_prepared(name, row))


def prepare(server: Server, plan: Plan, snapshot: str) -> None:
    with sql.libpq_errors():
        if snapshot == "loaded":
            _load(server, plan)
        else:
            with processes.sharing_a_core([server.admin.backend_pid]):
                _age(server, plan)
    server.query("VACUUM (ANALYZE, INDEX_CLEANUP ON)")
