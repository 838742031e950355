"""A client has a connection to each arm that is up, and runs the timed loop."""

import itertools
import time
from collections import defaultdict
from dataclasses import dataclass

from psycopg import pq
from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.engines.native.driver.suspension import SuspendableRun
from pgbenchctl.engines.native.driver.tally import Tally
from pgbenchctl.model.suite.statements import StatementData, StatementTest
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.events import EventMaker, Query, explain
from pgbenchctl.runner.cluster import counters, sql
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.host import processes

# After a deadlock, serialization failure or duplicate key, sysbench redoes the event with new
# values, and so do we.
_RETRIED_STATES = (b"40P01", b"40001", b"23505")
_MOST_RETRIES = 1000
_LAST_GOOD_STATUS = int(pq.ExecStatus.TUPLES_OK)


def uses_up_rows(test: StatementTest) -> bool:
    parameters = (parameter for own in test.statements for parameter in own.parameters)
    return any(parameter.kind == "existing" for parameter in parameters)


@dataclass(frozen=True)
class Assignment:
    """An Assignment is what all the clients of one test are told."""

    test: StatementTest
    dataset: StatementData
    prepared: bool
    seed: str
    clients: int
    # Deletes walk one ordering of the rows, which has this seed. Earlier tests took so many rows.
    rows_seed: str
    rows_taken: int

    @property
    def uses_up_rows(self) -> bool:
        return uses_up_rows(self.test)


class Client:
    def __init__(self, index: int, conninfos: dict[str, str]) -> None:
        self._index = index
        self._connections = {
            arm: sql.connect_client(conninfo) for arm, conninfo in conninfos.items()
        }
        self._queries: list[Query] = []
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        # Each slice has its arm and its clock readings, which are tallied outside the timed part.
        self._slices: list[tuple[str, list[int]]] = []
        self._suspended: dict[str, SuspendableRun] = {}

    def backend_pid(self, arm: str) -> int:
        return self._connections[arm].backend_pid

    def execute(self, arm: str, statement: str) -> None:
        sql.query(self._connections[arm], statement)

    def flush_statistics(self, arm: str) -> None:
        """Report this session's counts now, or an idle one would do so during some later test."""
        if self._connections[arm].server_version >= counters.EXACT_STATISTICS:
            self.execute(arm, counters.FLUSH_STATISTICS)

    def lift_timeouts(self, arm: str, lifted: bool) -> None:
        """Lift the limits on running time, or put them back.

        They must not apply to the warm-up, or to a query whose clock runs on while it is suspended.
        """
        value = "'0'" if lifted else "NULL"
        self.execute(arm, sql.set_timeouts(value, "statement_timeout", "transaction_timeout"))

    def assign(self, job: Assignment) -> None:
        self._job = job
        rows = values.distinct_numbers(
            job.rows_seed,
            job.dataset.rows * job.dataset.tables,
            first=job.rows_taken + self._index,
            step=job.clients,
        )
        self._maker = EventMaker(job.test, job.dataset, job.prepared, job.seed, self._index, rows)
        # Retries draw from a stream of their own, so they cannot shift the later events.
        self._spare_maker = EventMaker(
            job.test, job.dataset, job.prepared, f"{job.seed}/retry", self._index
        )

    def prepare(self, arm: str) -> None:
        self.execute(arm, "DEALLOCATE ALL")
        self._maker.prepare(self._connections[arm])

    def generate(self, count: int, each_table_in_turn: bool) -> None:
        """Make the events that the next slices of every arm will send."""
        cpu_before = time.process_time_ns()
        self._count_slices()
        tables = self._job.dataset.tables
        make = self._maker.make
        self._queries = []
        for number in range(count):
            self._queries += make(number % tables if each_table_in_turn else None)
        for arm in self._connections:
            self._tallies[arm].untimed_cpu_ns += time.process_time_ns() - cpu_before

    def run(self, arm: str, *spans: tuple[int, int], counted: bool = True) -> int:
        """Send these spans of the generated events, and return the nanoseconds that it took."""
        connection, tally = self._connections[arm], self._tallies[arm] if counted else Tally()
        length = len(self._maker.labels)
        queries = itertools.chain(
            *(self._queries[start * length : stop * length] for start, stop in spans)
        )
        send_prepared, send_text = connection.exec_prepared, connection.exec_
        now = time.monotonic_ns
        rows = 0
        switches_before = processes.own_context_switches()
        cpu_before = time.process_time_ns()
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
        tally.client_cpu_ns += time.process_time_ns() - cpu_before
        tally.client_switches += processes.own_context_switches() - switches_before
        tally.rows += rows
        if counted:
            self._slices.append((arm, stamps))
        return stamps[-1] - stamps[0]

    def resume(self, arm: str, slice_seconds: float) -> tuple[int, bool]:
        """Work on the generated events for one slice, stopping mid-query if need be.

        Return the nanoseconds taken, and whether the events are done.
        """
        run = self._suspended.pop(arm, None) or SuspendableRun(
            self._connections[arm], self._queries
        )
        tally = self._tallies[arm]
        switches_before = processes.own_context_switches()
        cpu_before = time.process_time_ns()
        elapsed = run.resume(slice_seconds)
        tally.client_cpu_ns += time.process_time_ns() - cpu_before
        tally.client_switches += processes.own_context_switches() - switches_before
        if run.finished:
            tally.rows += run.rows
            self._slices.append((arm, run.stamps))
        else:
            self._suspended[arm] = run
        return elapsed, run.finished

    def _redo(self, connection: PGconn, failed: PGresult, done: int, tally: Tally) -> int:
        """Roll back, run a new event and return its rows. Raise the error if it is fatal.

        `done` counts the queries that had succeeded in the failed event.
        """
        for _ in range(_MOST_RETRIES):
            if connection.transaction_status == pq.TransactionStatus.INERROR:
                # This comes before giving up too, since other clients may wait for our locks.
                sql.query(connection, "ROLLBACK")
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

    def _count_slices(self) -> None:
        for arm, stamps in self._slices:
            self._tallies[arm].add_slice(stamps, self._maker.labels)
        self._slices.clear()

    def take_tallies(self) -> dict[str, Tally]:
        self._count_slices()
        tallies, self._tallies = dict(self._tallies), defaultdict(Tally)
        return tallies

    def plans(self, arm: str) -> dict[str, FoundPlan]:
        """Return each statement's plan. The values never change, so that plans can be compared."""
        job = self._job
        queries = EventMaker(job.test, job.dataset, job.prepared, "explain").make_for_explain()
        plans = {label: explain(self._connections[arm], query) for label, query in queries.items()}
        self.flush_statistics(arm)
        return plans

    def close(self) -> None:
        for connection in self._connections.values():
            connection.finish()
