"""This module tells the native client how to make and send the events of a sysbench test."""

import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass

from psycopg import pq
from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.model.suite.statements import StatementData, StatementTest
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import (
    Event,
    EventMaker,
    explain,
    only_planned,
    values_per_event,
)
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.query_plans import EXECUTIONS_TO_SETTLE, FoundPlan
from pgbenchctl.runner.native.job import Job, Sender
from pgbenchctl.runner.native.steps import Step
from pgbenchctl.runner.native.tally import Tally

# After a deadlock, serialization failure or duplicate key, sysbench redoes the event with new
# values, and so do we.
_RETRIED_STATES = (b"40P01", b"40001", b"23505")
_MOST_RETRIES = 1000
_LAST_GOOD_STATUS = int(pq.ExecStatus.TUPLES_OK)


def uses_up_rows(test: StatementTest) -> bool:
    parameters = (parameter for own in test.statements for parameter in own.parameters)
    return any(parameter.kind == "existing" for parameter in parameters)


@dataclass(frozen=True)
class Assignment(Job):
    test: StatementTest
    dataset: StatementData
    prepared: bool
    # Deletes walk one ordering of the rows, which has this seed. Earlier tests took so many rows.
    rows_seed: str
    rows_taken: int
    most_warm_up_events: int | None = None

    @property
    def uses_up_rows(self) -> bool:
        return uses_up_rows(self.test)

    @property
    def event_size(self) -> int:
        return values_per_event(self.test)

    @property
    def settling_events(self) -> int:
        if not self.prepared or all(statement.plain_text for statement in self.test.statements):
            return 0
        return EXECUTIONS_TO_SETTLE * self.dataset.tables

    def sender(self, client: int) -> "StatementSender":
        return StatementSender(self, client)

    def warm_up_events(self, events: int) -> int:
        usual = super().warm_up_events(events)
        return min(usual, self.most_warm_up_events or usual)

    def work(self, tally: Tally) -> float:
        return tally.events * self.dataset.rows if self.test.unit == "rows/s" else tally.queries


class StatementSender(Sender[Event]):
    def __init__(self, job: Assignment, client: int) -> None:
        self._job = job
        rows = values.distinct_numbers(
            job.rows_seed,
            job.dataset.rows * job.dataset.tables,
            first=job.rows_taken + client,
            step=job.clients,
        )
        self._maker = EventMaker(job.test, job.dataset, job.prepared, job.seed, client, rows)
        # Retries draw from a stream of their own, so they cannot shift the later events.
        self._spare_maker = EventMaker(
            job.test, job.dataset, job.prepared, f"{job.seed}/retry", client
        )
        self.labels = self._maker.labels

    def prepare(self, connection: PGconn) -> None:
        sql.query(connection, sql.set_timeouts("NULL", *sql.RUNNING_TIMEOUTS))
        sql.query(connection, "DEALLOCATE ALL")
        self._maker.prepare(connection)

    def make(self, count: int, settling: bool) -> list[Event]:
        tables, make = self._job.dataset.tables, self._maker.make
        if not settling:
            return [make() for _ in range(count)]
        events = [make(number % tables) for number in range(count)]
        # A plan counts towards the generic one even if it is not run, which can be far quicker.
        return [list(map(only_planned, event)) for event in events[:-tables]] + events[-tables:]

    def send(self, connection: PGconn, events: Iterable[Event], tally: Tally) -> list[int]:
        queries, length = itertools.chain.from_iterable(events), len(self.labels)
        send_prepared, send_text = connection.exec_prepared, connection.exec_
        now = time.monotonic_ns
        rows = 0
        stamps = [now()]
        # Every call in this loop adds to the client's CPU per query. So the status is read only
        # if no row came back, since a row proves success.
        for text, row in queries:
            result = send_text(text) if row is None else send_prepared(text, row)
            if returned := result.ntuples:
                rows += returned
            elif result.status <= _LAST_GOOD_STATUS:
                rows += result.command_tuples or 0
            else:
                done = (len(stamps) - 1) % length
                rows += self._redo(connection, result, done, tally)
                # The rest of the failed event is skipped.
                stamps += [now() for _ in itertools.islice(queries, length - done - 1)]
            stamps.append(now())
        tally.rows += rows
        return stamps

    def _redo(self, connection: PGconn, failed: PGresult, done: int, tally: Tally) -> int:
        """Roll back, run a new event and return its rows. Raise the error if it is fatal.

        `done` counts the queries that had succeeded in the failed event.
        """
        for _ in range(_MOST_RETRIES):
            # This comes before giving up too, since other clients may wait for our locks.
            sql.roll_back(connection)
            if failed.error_field(pq.DiagnosticField.SQLSTATE) not in _RETRIED_STATES:
                break
            tally.ignored_errors += 1
            # As in sysbench, the statements that had succeeded stay counted.
            tally.queries += done
            rows = 0
            for done, (text, row) in enumerate(self._spare_maker.make()):  # noqa: B007
                failed = (
                    connection.exec_(text) if row is None else connection.exec_prepared(text, row)
                )
                if failed.status > _LAST_GOOD_STATUS:
                    break
                rows += failed.command_tuples or 0
            else:
                return rows
        raise sql.error_of(failed)

    def steps(self, event: Event) -> list[Step]:
        return [Step(text) if row is None else Step(b"", row, name=text) for text, row in event]

    def plans(self, connection: PGconn) -> dict[str, FoundPlan]:
        job = self._job
        queries = EventMaker(job.test, job.dataset, job.prepared, "explain").make_for_explain()
        return {label: explain(connection, query) for label, query in queries.items()}
