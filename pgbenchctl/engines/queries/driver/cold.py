"""This module times a test whose relations are in no cache at each execution.

Only a restart empties shared buffers on every version, and all arms must be treated alike.
"""

import contextlib
import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from psycopg.pq.abc import PGconn

from pgbenchctl.engines.queries.driver.events import Event
from pgbenchctl.engines.queries.driver.job import QueryJob, QuerySender
from pgbenchctl.engines.queries.driver.rehearsal import session_on
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.cluster import counters, query_plans, sql
from pgbenchctl.runner.cluster.marks import marking
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.native.tally import Tally
from pgbenchctl.runner.native.trial import measurement_of

# The files of initdb's own relations have lower numbers.
_FIRST_USER_FILE = 16384


def _drop_from_page_cache(data: Path) -> None:
    """Drop the files of the user's relations. Whoever may read a file may do that."""
    for path in data.glob("base/*/[0-9]*"):
        if int(path.name.replace("_", ".").partition(".")[0]) >= _FIRST_USER_FILE:
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                # The kernel keeps pages that are dirty.
                os.fdatasync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def cold_session(server: Server, sender: QuerySender, event: Event) -> Iterator[PGconn]:
    """Run the event's `before`, and yield a session that has read the catalogs but no data.

    The event must have been made to be explained.
    """
    if event.before:
        with session_on(server) as connection, sender.executing(connection):
            sender.prepare(connection)
            for step in event.before:
                sender.run(connection, step)
    server.restart()
    with session_on(server) as connection:
        sender.prepare(connection)
        for step in event.statements:
            # A statement may need what an earlier one makes.
            with contextlib.suppress(sql.SqlError):
                if step.explainable:
                    sender.ready(connection, step)
                    sql.query(connection, f"EXPLAIN {step.explainable}")
        _drop_from_page_cache(server.data)
        yield connection


class ColdTrial:
    """In a ColdTrial the arms take turns at whole executions, and nothing warms up."""

    def __init__(self, lineup: Lineup, quota: Quota, job: QueryJob, journal: Journal) -> None:
        self._lineup, self._quota, self._job, self._journal = lineup, quota, job, journal
        self._sender = job.sender(0)
        # Both of these are by arm.
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._counters: dict[str, Counter[str]] = defaultdict(Counter)

    def _read_counters(self, server: Server, connection: PGconn) -> dict[str, float]:
        if connection.server_version >= counters.EXACT_STATISTICS:
            sql.query(connection, counters.FLUSH_STATISTICS)
        return counters.read(server, [connection.backend_pid]) | self._job.own_counters(server)

    def _execute(self, arm: str, event: Event) -> None:
        server, tally, began = self._lineup.servers[arm], self._tallies[arm], time.monotonic_ns()
        with cold_session(server, self._sender, event) as connection:
            before = self._read_counters(server, connection)
            tally.untimed_ns += time.monotonic_ns() - began
            with marking([server.marks], on=True):
                stamps = self._sender.send(connection, [replace(event, before=[])], tally)
            grown = counters.growth(before, self._read_counters(server, connection))
        tally.add_slice(stamps, self._sender.labels)
        self._counters[arm].update(grown | {"warm_executions": not grown.get("disk_read_bytes")})

    def _measurement(self, arm: str) -> Measurement:
        tally = self._tallies[arm]
        measurement = measurement_of(self._job, tally, sum(tally.statement_ns.values()))
        measurement.counters |= self._counters[arm]
        # The client's own work was not counted.
        del measurement.counters["client_cpu_seconds"]
        with session_on(self._lineup.servers[arm]) as connection:
            self._sender.prepare(connection)
            plans = self._sender.plans(connection)
        measurement.plans = query_plans.keep(self._journal, arm, self._job.test.name, plans)
        return measurement

    def run(self) -> dict[str, Measurement]:
        lineup = self._lineup
        for _ in range(self._quota.events):
            event = self._sender.maker.make(self._sender.next_call(), explained=True)
            for arm in lineup.next_order():
                with lineup.guarding(arm):
                    self._execute(arm, event)
        return lineup.on_each(self._measurement) | lineup.failures()
