"""This module takes a freshly started server to a steady state, whatever its tables are."""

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
# ANALYZE reads 300 rows for each unit of the target, and so all of a smaller table.
# Only from 14 on does a parent always know its rows.
_SAMPLED = """(reltuples > 300 * current_setting('default_statistics_target')::int
    OR relhassubclass AND (relkind = 'r' OR reltuples <= 0))"""
_MOST_TABLES_TO_TOUCH = 100


def names(server: Server) -> list[str]:
    query = f"SELECT c.oid::regclass {_USER_RELATIONS} AND relkind = 'r'"
    return [table for (table,) in server.query(query)]


def _maintained(server: Server, condition: str = "true") -> list[str]:
    """Return the tables that autovacuum may touch, and that meet the condition."""
    query = f"SELECT c.oid::regclass {_USER_RELATIONS} AND relkind IN ('r', 'm', 'p')"
    found = server.query(f"{query} AND {_AUTOVACUUMED} AND {_ALL_LOCAL} AND {condition}")
    return [table for (table,) in found]


def vacuum(server: Server) -> None:
    for table in _maintained(server):
        server.query(f"VACUUM (ANALYZE) {table}")


def analyze(server: Server) -> None:
    """Draw new statistics, so that one lucky sample cannot favour an arm in every round."""
    for table in _maintained(server, _SAMPLED):
        server.query(f"ANALYZE {table}")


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
