"""This module sends untimed queries through libpq."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.runner.errors import RunError

_SUCCESS = (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COPY_IN)
RUNNING_TIMEOUTS = (
    "statement_timeout",
    "transaction_timeout",
    "idle_in_transaction_session_timeout",
)


class SqlError(RunError):
    """A query or connection failed. The message is the server's own, or libpq's."""

    # This is the SQLSTATE, if the server gave one.
    code: str = ""
    # A user's function raised it, with a text and a code of its own choice.
    is_from_a_function = False


def _one_line(message: bytes) -> str:
    return " ".join(message.decode(errors="replace").split())


@contextmanager
def libpq_errors() -> Iterator[None]:
    """Turn a lost connection into a SqlError. Other failures come back as results."""
    try:
        yield
    except psycopg.OperationalError as error:
        raise SqlError(" ".join(str(error).split())) from None


def connect(conninfo: str) -> PGconn:
    connection = pq.PGconn.connect(conninfo.encode())
    if connection.status != pq.ConnStatus.OK:
        raise SqlError(_one_line(connection.error_message))
    return connection


def conninfo_like(connection: PGconn) -> str:
    """Return what opens another connection like this one."""
    options = {own.keyword.decode(): own.val.decode() for own in connection.info if own.val}
    return make_conninfo(**options)


def connect_client(conninfo: str) -> PGconn:
    """Connect without an idle timeout, since it is the runner that makes a client wait."""
    connection = connect(conninfo)
    query(connection, set_timeouts("'0'", "idle_session_timeout"))
    return connection


def roll_back(connection: PGconn) -> None:
    """End the transaction that is open, if there is one."""
    if connection.transaction_status in (
        pq.TransactionStatus.INTRANS,
        pq.TransactionStatus.INERROR,
    ):
        query(connection, "ROLLBACK")


def error_of(result: PGresult) -> SqlError:
    primary = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY)
    error = SqlError(_one_line(primary or result.error_message))
    error.code = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode()
    source = result.error_field(pq.DiagnosticField.SOURCE_FILE) or b""
    error.is_from_a_function = error.code.startswith(("P0", "38")) or source == b"pl_exec.c"
    return error


def checked(result: PGresult) -> PGresult:
    if result.status not in _SUCCESS:
        raise error_of(result)
    return result


def query(connection: PGconn, sql: str) -> list[list[str]]:
    """Return all rows as text. NULL reads as the empty string."""
    with libpq_errors():
        result = checked(connection.exec_(sql.encode()))
    return [
        [(result.get_value(row, n) or b"").decode(errors="replace") for n in range(result.nfields)]
        for row in range(result.ntuples)
    ]


def pairs(connection: PGconn, sql: str) -> dict[str, str]:
    """Return the second column of each row by its first."""
    return {row[0]: row[1] for row in query(connection, sql)}


def set_timeouts(value: str, *names: str) -> str:
    """Return SQL that sets those of the timeouts that the server has. NULL resets them.

    It avoids pg_settings: a backend that had read that view was seen to shrink and regrow its
    heap with every batch of inserts, which took a fifth more CPU.
    """
    return "; ".join(
        f"SELECT set_config('{name}', {value}, false) "
        f"WHERE current_setting('{name}', true) IS NOT NULL"
        for name in names
    )
