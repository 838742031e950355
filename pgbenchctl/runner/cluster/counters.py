"""This module reads a server's cumulative counters. A sample holds their growth."""

from pathlib import Path

from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import hardware, processes

# Before 15, statistics arrive late by way of a collector, and cannot be tied to one test.
EXACT_STATISTICS = 150000
FLUSH_STATISTICS = "SELECT pg_stat_force_next_flush()"
# A busy session that is not told to flush reports these up to a second late.
LAGGING = ("full_page_images", "buffer_hits", "buffer_reads", "temp_bytes", "parallel_workers")
_COUNTS_WORKERS = 180000
AUTOVACUUMS = """
    SELECT coalesce(sum(pg_stat_get_autovacuum_count(oid) + pg_stat_get_autoanalyze_count(oid)), 0)
    FROM pg_class WHERE relkind IN ('r', 'm', 'p') AND oid >= 16384
        AND current_setting('autovacuum')::bool"""
WAL_POSITION = "pg_current_wal_insert_lsn() - '0/0'"
# Checkpoints are read from the control file and the checkpointer's wait event. Those are the same
# in every version, which the views that count checkpoints are not.
CHECKPOINT_POSITION = "SELECT checkpoint_lsn - '0/0' FROM pg_control_checkpoint()"
CHECKPOINTING = """
    SELECT count(*) FROM pg_stat_get_activity(NULL) WHERE backend_type = 'checkpointer'
        AND coalesce(wait_event, '') <> 'CheckpointerMain'"""


def _of_this_database(expression: str) -> str:
    return f"SELECT {expression} FROM pg_database WHERE datname = current_database()"


def _expressions(version: int) -> dict[str, str]:
    """These call the functions behind the large views, which take milliseconds to plan."""
    expressions = {
        "wal_bytes": WAL_POSITION,
        "autovacuums": AUTOVACUUMS,
        "checkpoint_buffers": "SELECT buffers_written FROM pg_stat_checkpointer"
        if version >= 170000
        else "SELECT buffers_checkpoint FROM pg_stat_bgwriter",
    }
    if version >= EXACT_STATISTICS:
        expressions.update(
            full_page_images="SELECT wal_fpi FROM pg_stat_wal",
            buffer_hits=_of_this_database("pg_stat_get_db_blocks_hit(oid)"),
            buffer_reads=_of_this_database(
                "pg_stat_get_db_blocks_fetched(oid) - pg_stat_get_db_blocks_hit(oid)"
            ),
            temp_bytes=_of_this_database("pg_stat_get_db_temp_bytes(oid)"),
        )
    if version >= _COUNTS_WORKERS:
        expressions["parallel_workers"] = _of_this_database(
            "pg_stat_get_db_parallel_workers_launched(oid)"
        )
    return expressions


def look(server: Server, expressions: dict[str, str]) -> dict[str, int]:
    """Evaluate named expressions, and keep their pages out of the statistics. NULL reads as 0."""
    columns = ", ".join(f"({text})" for text in expressions.values())
    (row,) = server.query(f"SET LOCAL track_counts = off; SELECT {columns}")
    return {name: int(value or 0) for name, value in zip(expressions, row, strict=True)}


def read(server: Server, backends: list[int]) -> dict[str, float]:
    if server.version_number >= EXACT_STATISTICS:
        server.query(FLUSH_STATISTICS)
    counters: dict[str, float] = {**look(server, _expressions(server.version_number))}

    # Our own backend only looks on, unless it is the one that is measured.
    onlookers = {server.admin.backend_pid} - set(backends)
    family = [server.pid, *(set(processes.server_children(server.pid)) - onlookers)]
    counters["backend_cpu_seconds"] = sum(map(processes.cpu_seconds, backends))
    counters["server_cpu_seconds"] = sum(map(processes.cpu_seconds, family))
    counters["server_cpu_seconds"] += processes.reaped_cpu_seconds(server.pid)
    io = [processes.numbers_in(Path(f"/proc/{pid}/io")) for pid in family]
    if io[0]:
        counters["disk_read_bytes"] = sum(totals.get("read_bytes", 0) for totals in io)
        counters["disk_written_bytes"] = sum(totals.get("write_bytes", 0) for totals in io)
    counters["server_switches"] = sum(map(processes.context_switches, family))
    return counters | hardware.host_totals(server.devices)


def side_effects(server: Server) -> dict[str, float]:
    """Return the counters that show whether a user's SQL writes, and whether it has workers."""
    newest_xid = "txid_snapshot_xmax(txid_current_snapshot())"
    return {
        **look(server, {"writing_transactions": newest_xid}),
        "worker_cpu_seconds": processes.reaped_cpu_seconds(server.pid),
    }


def growth(before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: round(max(0, after[name] - before[name]), 9) for name in after if name in before}
