"""The vacuum, checkpoint and pause between the steps of a sequence."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.plan import Json


def spare_connections(server: Server) -> int:
    # Ours takes one, and the last step's backends may still be ending.
    return max(1, int(server.query("SHOW max_connections")[0][0]) // 2)


def maintain(server: Server, step: Json, tables: int) -> float:
    """Returns the seconds without the pause."""

    def vacuum(table: int) -> int:
        connection = server.upkeep_connection()
        try:
            sql.query(connection, step["vacuum"].format(n=table))
            return connection.backend_pid
        finally:
            connection.finish()

    began = started = time.monotonic()
    with ThreadPoolExecutor(min(tables, spare_connections(server))) as pool:
        backends = list(pool.map(vacuum, range(1, tables + 1)))
    processes.await_ends(backends)
    if not step["includes_vacuum"]:
        started = time.monotonic()
    if step["checkpoint"]:
        server.query("CHECKPOINT")
    worked = time.monotonic() - began
    time.sleep(max(0, started + step["seconds"] - time.monotonic()))
    return worked
