"""This module takes a freshly started server to a steady state, whatever its tables are."""

from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import maintenance
from pgbenchctl.runner.cluster.query_plans import EXECUTIONS_TO_SETTLE
from pgbenchctl.runner.cluster.server import Server

_USER_RELATIONS = """
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname NOT IN ('pg_catalog', 'information_schema') AND relpersistence <> 't'
      AND c.oid >= 16384"""
_FITS_IN_BUFFERS = f"""(SELECT sum(pg_relation_size(c.oid)) {_USER_RELATIONS})
    < pg_size_bytes(current_setting('shared_buffers'))"""
# A table that autovacuum may not touch was meant to stay bloated, or unanalysed.
_AUTOVACUUMED = "coalesce(reloptions::text, '') !~* '[{,]autovacuum_enabled=(f|of|n|0)'"
# To analyse a table is to read its foreign partitions, which are on another server.
_ALL_LOCAL = """c.oid NOT IN (WITH RECURSIVE above AS (
    SELECT ftrelid AS oid FROM pg_foreign_table
    UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid) TABLE above)"""
_MOST_TABLES_TO_TOUCH = 100
_ACCOUNTS_PER_PAGE = 60
_SETTLING_SECONDS = 0.2
_LONGEST_WARMED_TRANSACTION_SECONDS = 10


def tables(server: Server) -> list[str]:
    query = f"SELECT c.oid::regclass {_USER_RELATIONS} AND relkind = 'r'"
    return [table for (table,) in server.query(query)]


def maintain(server: Server, command: str) -> None:
    """Run a VACUUM or ANALYZE command on the tables that autovacuum may touch."""
    query = f"SELECT c.oid::regclass {_USER_RELATIONS} AND relkind IN ('r', 'm', 'p')"
    for (table,) in server.query(f"{query} AND {_AUTOVACUUMED} AND {_ALL_LOCAL}"):
        server.query(f"{command} {table}")


def fill_buffers(server: Server) -> None:
    query = "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_prewarm'"
    for (schema,) in server.query(query):
        server.query(
            f"SELECT {schema}.pg_prewarm(c.oid) {_USER_RELATIONS} "
            f"AND relkind IN ('r', 'm', 'i', 't') AND {_FITS_IN_BUFFERS}"
        )


def page_reads(server: Server) -> list[str]:
    """Return reads that map the tables' pages into the backend that runs them."""
    tables = server.query(
        f"SELECT c.oid::regclass {_USER_RELATIONS} AND relkind = 'r' AND {_FITS_IN_BUFFERS} "
        # pgbench would take a colon for a variable.
        "AND c.oid::regclass::text !~ '[:\\n]' AND pg_relation_size(c.oid) > 0 "
        f"ORDER BY pg_relation_size(c.oid) DESC, relname LIMIT {_MOST_TABLES_TO_TOUCH}"
    )
    reads = [f"SELECT count(ctid) FROM ONLY {table}" for (table,) in tables]
    return ["SET statement_timeout = 0", *reads, "RESET statement_timeout"]


def dirty_accounts(server: Server) -> None:
    """Get past the burst of full-page images that follows a start, on pgbench's own tables."""
    server.query(
        f"UPDATE pgbench_accounts SET abalance = abalance WHERE aid % {_ACCOUNTS_PER_PAGE} = 1"
    )
    maintenance.flush_wal(server)


def transactions(quota: Quota) -> int:
    """Return how many transactions to run before the clock starts."""
    if not quota.seconds_per_event:
        return quota.events // 5
    if quota.seconds_per_event > _LONGEST_WARMED_TRANSACTION_SECONDS:
        return 0
    settling = min(EXECUTIONS_TO_SETTLE, int(_SETTLING_SECONDS / quota.seconds_per_event))
    return max(1, settling, quota.events // 5)
