"""This module asks the servers of an activity what their clients are waiting for."""

import contextlib
import threading
import time
from dataclasses import dataclass

from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.watching.board import Activity

_PATIENCE_SECONDS = 2
_SESSIONS = """
    SELECT state = 'active', extract(epoch FROM clock_timestamp() - state_change), query
    FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND state <> 'disabled'"""


@dataclass(frozen=True)
class Wait:
    """A Wait is the longest that an activity has gone without getting further."""

    seconds: float
    arms: list[str]
    # This is None if no statement is running, or if the servers do not tell.
    statement: str | None = None


def _sessions(conninfo: str) -> list[list[str]]:
    """Return the server's client sessions, or none if it does not answer soon."""
    rows: list[list[str]] = []

    def ask() -> None:
        with contextlib.suppress(sql.SqlError):
            connection = sql.connect(conninfo)
            with contextlib.ExitStack() as held:
                held.callback(connection.finish)
                rows.extend(sql.query(connection, _SESSIONS))

    # The server may be what hangs, and the supervisor must stay able to end it.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    return rows


def longest_wait(activity: Activity) -> Wait:
    """Return the oldest running statement, or else how long all sessions have been idle."""
    running, idle_seconds = [], [time.monotonic() - activity.began]
    for arm, conninfo in activity.servers.items():
        for is_active, seconds, statement in _sessions(conninfo):
            if is_active == "t":
                running.append(Wait(float(seconds), [arm], statement))
            else:
                idle_seconds.append(float(seconds))
    idle = Wait(min(idle_seconds), list(activity.servers))
    return max(running, key=lambda wait: wait.seconds, default=idle)
