"""Chores around the writes, the same for every engine."""

from __future__ import annotations

import time

from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.driver import Measurement

_DRAINING = {"vacuum": "VACUUM (INDEX_CLEANUP ON)", "checkpoint": "CHECKPOINT"}


def flush_wal(server: Server) -> None:
    """A commit that waits for the disk, so that a burst of WAL is not still being written later."""
    server.query(
        "SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, '', '')"
    )


def drain(server: Server) -> Measurement:
    """Pay off the garbage and dirty pages that the writes left."""
    backend = [server.admin.backend_pid]
    steps = {}
    try:
        before = counters.read(server, backend)
        for label, statement in _DRAINING.items():
            started = time.monotonic()
            server.query(statement)
            steps[label] = time.monotonic() - started
        grown = counters.growth(before, counters.read(server, backend))
    except SqlError as error:
        return Measurement(invalid=error.message)
    return Measurement(1, sum(steps.values()), grown, statement_seconds=steps)
