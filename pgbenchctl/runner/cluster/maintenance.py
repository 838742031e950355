"""These are the vacuums and checkpoints around the tests, which all engines share."""

import time
from concurrent.futures import ThreadPoolExecutor

from pgbenchctl.model.suite.base import Maintenance
from pgbenchctl.runner.cluster import counters, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host import processes

_DRAIN_STATEMENTS = {"vacuum": "VACUUM (INDEX_CLEANUP ON)", "checkpoint": "CHECKPOINT"}


def flush_wal(server: Server) -> None:
    """Commit and wait for the disk, so that a burst of WAL is not still being written later."""
    server.query(
        "SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, '', '')"
    )


def drain(server: Server) -> Measurement:
    """Measure what it takes to clear the garbage and dirty pages that the writes left."""
    backend = [server.admin.backend_pid]
    steps = {}
    try:
        before = counters.read(server, backend)
        for label, statement in _DRAIN_STATEMENTS.items():
            started = time.monotonic()
            server.query(statement)
            steps[label] = time.monotonic() - started
        grown = counters.growth(before, counters.read(server, backend))
    except sql.SqlError as error:
        return Measurement(invalid=error.message)
    return Measurement(1, sum(steps.values()), grown, statement_seconds=steps)


def spare_connections(server: Server) -> int:
    # Only half are spare: we hold one, and the last step's backends may still be ending.
    return max(1, int(server.query("SHOW max_connections")[0][0]) // 2)


def maintain(server: Server, step: Maintenance, tables: int) -> float:
    """Run a maintenance step of a sequence, and return its seconds without the pause."""

    def vacuum(table: int) -> int:
        connection = server.upkeep_connection()
        try:
            sql.query(connection, step.vacuum.format(n=table))
            return connection.backend_pid
        finally:
            connection.finish()

    began = pause_began = time.monotonic()
    with ThreadPoolExecutor(min(tables, spare_connections(server))) as pool:
        backends = list(pool.map(vacuum, range(1, tables + 1)))
    processes.await_ends(backends)
    if not step.includes_vacuum:
        pause_began = time.monotonic()
    if step.checkpoint:
        server.query("CHECKPOINT")
    worked = time.monotonic() - began
    time.sleep(max(0, pause_began + step.seconds - time.monotonic()))
    return worked


def drop_templates(server: Server) -> None:
    """Drop the template databases, which hold two thirds of the files that each round copies."""
    for name in ("template0", "template1"):
        server.query(f"ALTER DATABASE {name} IS_TEMPLATE false")
        server.query(f"DROP DATABASE {name}")
