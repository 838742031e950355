"""A real server runs a small shop's application, and leaves a dump, logs and an export of it.

Of the 20 queries, PostgreSQL 18 refuses one, answers one otherwise and plans one otherwise than 17.
"""

import random
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg

from benchmarks.servers import open_workspace, running_server
from pgbenchctl.runner.cluster.server import Server

SETUP = Path(__file__).parents[1] / "examples/upgrade/shop.sql"
# Every logged email address has this in it, and no report may.
PRIVATE = "@example.org"
FAILS_ON_18 = "has_table_privilege"
DIFFERS_ON_18 = "quarter"
PLANNED_ANEW_ON_18 = "FROM stock WHERE product_id"
_LOGGING = """
logging_collector = on
log_destination = 'stderr,csvlog,jsonlog'
log_filename = 'postgresql.log'
log_line_prefix = '%m [%p] %q%u@%d '
shared_preload_libraries = pg_stat_statements
fsync = off
"""
_NOISE = (
    "SET application_name = 'shop'",
    "SELECT 1",
    "SHOW transaction_isolation",
    "SELECT count(*) FROM pg_stat_activity WHERE state = 'active'",
)


@dataclass(frozen=True)
class Query:
    """A Query is sent so often in each pass, with values that it draws."""

    sql: str
    values: Callable[[random.Random], tuple[object, ...]] = lambda _: ()
    times: int = 1
    # The application prepares it, or binds its values each time, or writes them into its text.
    style: str = "bound"


def _one_of(count: int) -> Callable[[random.Random], tuple[object, ...]]:
    return lambda rng: (rng.randint(1, count),)


def _day(rng: random.Random) -> tuple[object, ...]:
    return (f"2024-0{rng.randint(1, 9)}-{rng.randint(10, 28)}",)


QUERIES = (
    Query("SELECT * FROM customers WHERE id = %s", _one_of(5000), 6, "prepared"),
    Query(
        "SELECT id, country FROM customers WHERE email = %s",
        lambda rng: (f"customer{rng.randint(1, 5000)}{PRIVATE}",),
        3,
    ),
    Query("SELECT name, price FROM products WHERE id = %s", _one_of(5000), 5, "prepared"),
    Query(
        "SELECT id, price FROM products WHERE id IN (%s, %s, %s)",
        lambda rng: tuple(rng.sample(range(1, 5000), 3)),
        2,
        "inline",
    ),
    Query(
        "SELECT id, status FROM orders WHERE customer_id = %s\nORDER BY placed DESC LIMIT 3",
        _one_of(5000),
        2,
    ),
    Query(
        "SELECT sum(quantity * price) FROM order_lines JOIN products ON id = product_id "
        "WHERE order_id = %s",
        _one_of(10_000),
        2,
    ),
    Query("SELECT count(*) FROM order_lines WHERE product_id = %s", _one_of(5000), 1, "inline"),
    Query("SELECT count(*) FROM orders WHERE status = %s", lambda _: ("open",), 1, "inline"),
    Query("SELECT country, count(*) FROM customers GROUP BY country"),
    Query("SELECT status, count(*) FROM orders WHERE placed::date = %s GROUP BY 1", _day),
    Query("SELECT id FROM orders WHERE placed >= %s ORDER BY placed LIMIT 20", _day),
    Query("SELECT avg(price) FROM products WHERE details @> %s", lambda _: ('{"size": 3}',)),
    Query(
        "SELECT id FROM products WHERE name LIKE %s", lambda rng: (f"%{rng.randint(100, 999)}%",)
    ),
    Query(
        "SELECT quantity FROM stock WHERE depot = %s AND product_id = %s",
        lambda rng: (rng.randint(0, 3), rng.randint(1, 5000)),
        2,
        "prepared",
    ),
    Query(
        "INSERT INTO visits (customer_id, page) VALUES (%s, %s)",
        lambda rng: (rng.randint(1, 5000), "it's the /cart"),
        3,
    ),
    Query("UPDATE orders SET status = 'paid' WHERE id = %s", _one_of(20_000), 1, "prepared"),
    Query("DELETE FROM order_lines WHERE order_id = %s", _one_of(10_000)),
    Query(f"SELECT sum(quantity) {PLANNED_ANEW_ON_18} = %s", _one_of(5000)),
    Query(
        f"SELECT extract({DIFFERS_ON_18} FROM age(joined, '2025-01-01'::date)) FROM customers "
        "WHERE id = %s",
        _one_of(5000),
    ),
    Query(
        f"SELECT id, {FAILS_ON_18}('orders', 'RULE') FROM customers WHERE id = %s", _one_of(5000)
    ),
)


def _run_application(conninfo: str, passes: int) -> None:
    rng = random.Random(1)
    in_one_pass = [query for query in QUERIES for _ in range(query.times)]
    options = "-c log_min_duration_statement=0"
    with psycopg.connect(conninfo, autocommit=True, options=options) as connection:
        for _ in range(passes):
            for statement in _NOISE:
                connection.execute(statement, prepare=False)
            with connection.transaction():
                for query in in_one_pass:
                    if query.style == "inline":
                        psycopg.ClientCursor(connection).execute(query.sql, query.values(rng))
                    else:
                        is_prepared = query.style == "prepared"
                        connection.execute(query.sql, query.values(rng), prepare=is_prepared)


def _dump(prefix: Path, server: Server, directory: Path) -> None:
    command = [f"{prefix}/bin/pg_dump", "--format=custom", f"--file={directory}/shop.dump"]
    subprocess.run([*command, server.conninfo], check=True)


def record(
    prefix: Path, directory: Path, passes: int, dump: Callable[[Path, Server, Path], None] = _dump
) -> None:
    """Write shop.dump, statements.csv, and postgresql.log, .csv and .json into the directory."""
    with open_workspace() as workspace, running_server(workspace, prefix, _LOGGING) as server:
        server.query(SETUP.read_text())
        server.query("VACUUM ANALYZE")
        dump(prefix, server, directory)
        server.query("CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()")
        _run_application(server.conninfo, passes)
        export = "COPY (TABLE pg_stat_statements) TO STDOUT (FORMAT csv, HEADER)"
        psql = [f"{prefix}/bin/psql", "--no-psqlrc", f"--output={directory}/statements.csv"]
        subprocess.run([*psql, f"--command={export}", server.conninfo], check=True)
        # The collector writes a little later than a backend logs.
        server.query("DO $$ BEGIN RAISE LOG 'the shop closes'; END $$")
        logs = [server.data / f"log/postgresql.{ending}" for ending in ("log", "csv", "json")]
        while not all("the shop closes" in log.read_text() for log in logs):
            time.sleep(0.01)
        for log in logs:
            shutil.copyfile(log, directory / log.name)
