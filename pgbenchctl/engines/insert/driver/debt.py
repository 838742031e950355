"""This module reads how much garbage a server has to clear, and what it is doing about that.

The queries work on PostgreSQL 12 and later.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from pgbenchctl.model.sample import DebtReading
from pgbenchctl.runner.cluster import counters
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import processes

_FIGURES = {
    "dead_rows": "SELECT sum(n_dead_tup) FROM pg_stat_user_tables",
    "table_bytes": "SELECT sum(pg_relation_size(relid)) FROM pg_stat_user_tables",
    "index_bytes": "SELECT sum(pg_relation_size(indexrelid)) FROM pg_stat_user_indexes",
    "wal_position": "pg_current_wal_insert_lsn() - '0/0'",
    "autovacuums": "SELECT sum(autovacuum_count) FROM pg_stat_user_tables",
    "vacuuming": "SELECT count(*) FROM pg_stat_progress_vacuum WHERE datname = current_database()",
    "checkpoint_position": counters.CHECKPOINT_POSITION,
    "checkpointing": counters.CHECKPOINTING,
}
_VIEWS = (
    *("pg_stat_user_tables", "pg_stat_user_indexes", "pg_statio_user_tables", "pg_stat_database"),
    *("pg_statio_user_indexes", "pg_stat_bgwriter", "pg_stat_checkpointer", "pg_stat_wal"),
    "pg_stat_io",
)
# Before 15, the collector's file may be half a second old.
_COLLECTOR_SECONDS = 0.6


def read(server: Server, second: float) -> DebtReading:
    return DebtReading(second, **counters.look(server, _FIGURES))


def await_statistics(server: Server) -> None:
    """Wait until the statistics include all sessions that have ended."""
    if server.version_number < counters.EXACT_STATISTICS:
        time.sleep(_COLLECTOR_SECONDS)


class AutovacuumCpu:
    """AutovacuumCpu measures the CPU time of autovacuum's workers.

    They start and end between our looks, so every child of the postmaster that has ended is counted
    as one of them. No client's session may therefore end between two readings.
    """

    def __init__(self, server: Server) -> None:
        self._postmaster = server.pid
        # From 19 on, IO workers end too. They idle long before that, so their CPU time is known.
        self._io_workers: dict[int, float] = {}

    def _running(self, title: bytes) -> dict[int, float]:
        """Return the CPU seconds of the server's processes with this in their title, by pid."""
        found = {}
        for pid in processes.server_children(self._postmaster):
            with suppress(OSError):
                if title in Path(f"/proc/{pid}/cmdline").read_bytes():
                    found[pid] = processes.cpu_seconds(pid)
        return found

    def watch_io_workers(self) -> None:
        self._io_workers |= self._running(b"io worker")

    def seconds(self) -> float:
        self.watch_io_workers()
        others = sum(cpu for pid, cpu in self._io_workers.items() if not processes.state(pid))
        ended = processes.reaped_cpu_seconds(self._postmaster) - others
        return ended + sum(self._running(b"autovacuum").values())


def sizes(server: Server) -> dict[str, int]:
    on_disk = 0
    for directory, _, names in os.walk(server.data):
        for name in names:
            with suppress(OSError):
                on_disk += Path(directory, name).stat().st_size
    return {
        "database_bytes": server.database_bytes(),
        "directory_bytes": on_disk,
        "resident_bytes": processes.numbers_in(Path(f"/proc/{server.pid}/status")).get("VmRSS", 0),
    }


def _as_json(server: Server, rows: str) -> object:
    return json.loads(server.query(f"SELECT json_agg(found) FROM {rows} found")[0][0] or "[]")


def statistics(server: Server) -> dict[str, object]:
    """Return the rows of each statistics view that the server has."""
    present = {name for (name,) in server.query("SELECT viewname FROM pg_views")}
    return {view: _as_json(server, view) for view in _VIEWS if view in present}


def bloat(server: Server) -> dict[str, object]:
    """Return the bloat of the first table and its indexes, or nothing without contrib."""
    if not server.offers_extension("pgstattuple"):
        return {}
    server.query("CREATE EXTENSION IF NOT EXISTS pgstattuple")
    indexes = server.query("SELECT indexname FROM pg_indexes WHERE tablename = 'pi1'")
    calls = {"pi1": "pgstattuple"} | {name: "pgstatindex" for (name,) in indexes}
    return {name: _as_json(server, f"{function}('{name}')") for name, function in calls.items()}
