"""This module tells the native client how to make and send the executions of a query."""

import contextlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from psycopg.pq.abc import PGconn, PGresult

from pgbenchctl.engines.queries.driver import privacy
from pgbenchctl.engines.queries.driver.events import Event, EventMaker, QueryStep, labels_of
from pgbenchctl.model.suite.queries import Call, QueryTest
from pgbenchctl.psql.parameters import literal, template_of
from pgbenchctl.runner.clients.values import distinct_numbers
from pgbenchctl.runner.cluster import counters, query_plans, sql
from pgbenchctl.runner.cluster.marks import Marks, marking
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.native.job import Job, Sender
from pgbenchctl.runner.native.steps import Step
from pgbenchctl.runner.native.tally import Tally

# After a deadlock or a serialization failure, an execution is tried again.
_RETRIED_CODES = ("40P01", "40001")
_MOST_RETRIES = 100
_SET_A_LIMIT = """
    SELECT set_config('statement_timeout', least({}, 2^31 - 1)::int::text, false)
    WHERE current_setting('statement_timeout') = '0'"""
_PLANNING_TIME = re.compile(rb"Planning Time: ([\d.]+) ms")
# This is half of the step in which EXPLAIN prints times.
_SHORTEST_PLANNING_NS = 500


@dataclass(frozen=True)
class QueryJob(Job):
    # The test has at least one call.
    test: QueryTest
    # The data files are in this directory.
    directory: Path
    # If this is set, a second execution with the same values fails, or finds fewer rows.
    uses_up_values: bool = False
    # The sender may run a statement once more, to see whether it spills or has workers.
    may_run_plans: bool = False
    # An execution that takes long has little to gain from one before it.
    needs_warm_up: bool = True
    # A statement is cancelled after so long, unless the arm or the test has a limit of its own.
    limit_seconds: float | None = None
    # The untimed steps must not count in the marks of these instrumented servers.
    marks: tuple[Marks, ...] = ()

    @property
    def has_untimed_parts(self) -> bool:
        test = self.test
        is_rolled_back = test.rolls_back and test.writes
        has_other_steps = bool(test.before or test.after) or is_rolled_back or test.connects
        return has_other_steps or test.measure == "planning"

    @property
    def uses_up_rows(self) -> bool:
        return self.uses_up_values

    @property
    def event_size(self) -> int:
        return len(self.test.all_statements) * (1 + len(self.test.calls[0].values))

    @cached_property
    def distinct_calls(self) -> list[Call]:
        """These are one call for each text that the test prepares."""
        return list({call.text: call for call in reversed(self.test.calls)}.values())

    @property
    def settling_events(self) -> int:
        if self.test.protocol != "prepared":
            return 0
        texts = [
            call.text or own.text for call in self.distinct_calls for own in self.test.statements
        ]
        has_parameters = any(template_of(text).used for text in texts)
        return len(self.distinct_calls) * (
            query_plans.EXECUTIONS_TO_SETTLE if has_parameters else 1
        )

    def sender(self, client: int) -> "QuerySender":
        return QuerySender(self, client)

    def warm_up_events(self, events: int) -> int:
        return max(events // 10, int(self.needs_warm_up))

    def work(self, tally: Tally) -> float:
        return tally.events

    def own_counters(self, server: Server) -> dict[str, float]:
        return counters.side_effects(server)


def _planning_ns(result: PGresult) -> int:
    """Return the planning time in the output of EXPLAIN, which has it near its end."""
    lines = (result.get_value(row, 0) or b"" for row in reversed(range(result.ntuples)))
    found = next(filter(None, map(_PLANNING_TIME.match, lines)), None)
    if not found:
        raise sql.SqlError("EXPLAIN gave no planning time")
    return max(_SHORTEST_PLANNING_NS, round(float(found[1]) * 1e6))


class QuerySender(Sender[Event]):
    """A QuerySender walks through the test's calls in an order that the seed decides."""

    def __init__(self, job: QueryJob, client: int) -> None:
        self._job, self._test = job, job.test
        self.maker = EventMaker(job.test, job.directory)
        self.labels = labels_of(job.test)
        self._walk = distinct_numbers(job.seed, len(job.test.calls), client, step=job.clients)
        # These are the names of the prepared statements, each with the pid of its session.
        self._prepared: set[tuple[int, bytes]] = set()

    def prepare(self, connection: PGconn) -> None:
        sql.roll_back(connection)
        sql.query(connection, "DISCARD ALL")
        sql.query(connection, sql.set_timeouts("'0'", "idle_session_timeout"))
        self._apply_settings(connection)

    def _apply_settings(self, connection: PGconn) -> None:
        quiet = privacy.QUIET_SETTINGS if self._test.is_logged else {}
        for name, value in (quiet | self._test.settings).items():
            sql.query(connection, f"SELECT set_config({literal(name)}, {literal(value)}, false)")
        if self._job.limit_seconds:
            sql.query(connection, _SET_A_LIMIT.format(round(1000 * self._job.limit_seconds)))

    def next_call(self) -> Call:
        return self._test.calls[next(self._walk)]

    def make(self, count: int, settling: bool) -> list[Event]:
        distinct = self._job.distinct_calls
        if settling and len(distinct) > 1:
            return [self.maker.make(distinct[number % len(distinct)]) for number in range(count)]
        return [self.maker.make(self.next_call()) for _ in range(count)]

    def ready(self, connection: PGconn, step: QueryStep) -> None:
        """Prepare the step's statement, if it is new. An earlier step may have made its tables."""
        if step.preparation and (connection.backend_pid, step.preparation[0]) not in self._prepared:
            sql.checked(connection.prepare(*step.preparation))
            self._prepared.add((connection.backend_pid, step.preparation[0]))

    @contextlib.contextmanager
    def executing(self, connection: PGconn) -> Iterator[None]:
        """After an error in the block, free the locks that other clients may wait for."""
        try:
            with sql.libpq_errors():
                yield
        except sql.SqlError as error:
            with contextlib.suppress(sql.SqlError):
                sql.roll_back(connection)
            error.message = privacy.error_to_show(self._test, error)
            raise

    def run(
        self, connection: PGconn, step: QueryStep, on_line: Callable[[bytes], None] | None = None
    ) -> PGresult:
        self.ready(connection, step)
        return step.run(connection, on_line)

    def _time(self, connection: PGconn, event: Event, spent: list[int]) -> int:
        """Add the nanoseconds of each timed step to `spent`, and return their rows."""
        now, plans_only = time.monotonic_ns, self._test.measure == "planning"
        rows = place = 0
        for step in event.steps:
            self.ready(connection, step)
            if not step.timed:
                with marking(self._job.marks, on=False):
                    step.run(connection)
                continue
            began = now()
            try:
                result = step.run(connection)
            finally:
                elapsed = now() - began
                spent[place] += 0 if plans_only else elapsed
            if plans_only:
                spent[place] += _planning_ns(result)
            else:
                rows += result.ntuples or result.command_tuples or 0
            place += 1
        return rows

    def _time_in_a_new_session(self, usual: PGconn, event: Event, spent: list[int]) -> int:
        conninfo, began = sql.conninfo_like(usual), time.monotonic_ns()
        connection = sql.connect(conninfo)
        spent[0] += time.monotonic_ns() - began
        backend = connection.backend_pid
        try:
            with marking(self._job.marks, on=False):
                self._apply_settings(connection)
            return self._time(connection, event, spent)
        finally:
            connection.finish()
            # Its end must not take the CPU from the next execution, which may be another arm's.
            processes.await_ends([backend])

    def _time_with_retries(self, connection: PGconn, event: Event, tally: Tally) -> list[int]:
        spent, retries = [0] * len(self.labels), 0
        timer = self._time_in_a_new_session if self._test.connects else self._time
        while True:
            try:
                tally.rows += timer(connection, event, spent)
            except sql.SqlError as error:
                retries += 1
                if error.code not in _RETRIED_CODES or retries > _MOST_RETRIES:
                    raise
                sql.roll_back(connection)
                tally.ignored_errors += 1
            else:
                return spent

    def send(self, connection: PGconn, events: Iterable[Event], tally: Tally) -> list[int]:
        # This clock stands still outside the timed steps.
        stamps, began = [0], time.monotonic_ns()
        with self.executing(connection):
            for event in events:
                for spent in self._time_with_retries(connection, event, tally):
                    stamps.append(stamps[-1] + spent)
        tally.untimed_ns += time.monotonic_ns() - began - stamps[-1]
        return stamps

    def steps(self, event: Event) -> list[Step]:
        return list(event.steps)

    def _plan(self, connection: PGconn, step: QueryStep) -> FoundPlan:
        test = self._test
        may_run = self._job.may_run_plans and test.measure == "execution" and not test.writes
        self.ready(connection, step)
        is_prepared = bool(step.preparation)
        short, whole = query_plans.found(connection, step.explainable or "", is_prepared, may_run)
        return short, privacy.plan_to_show(test, whole)

    def plans(self, connection: PGconn) -> dict[str, FoundPlan]:
        """Explain the first call. A statement is run only if a later step may need its work."""
        event = self.maker.make(self._test.calls[0], explained=True)
        if not any(step.explainable for step in event.statements):
            return {}
        plans, labels = {}, iter(self.labels)
        last = None if event.after else event.statements[-1]
        # The timed part may have used the call up. The plans so far are still right.
        with contextlib.suppress(sql.SqlError), self.executing(connection):
            for step in event.steps:
                label = next(labels) if step.timed else ""
                if step.explainable:
                    plans[label] = self._plan(connection, step)
                if step is not last:
                    self.run(connection, step)
        return plans
