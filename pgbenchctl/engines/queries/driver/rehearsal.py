"""A rehearsal runs a test once on one arm, to learn what its text does not tell."""

import contextlib
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from psycopg.pq.abc import PGconn

from pgbenchctl.engines.queries.driver.job import QueryJob
from pgbenchctl.model.suite.queries import Call, QueryTest
from pgbenchctl.psql.parameters import literal, template_of
from pgbenchctl.runner.cluster import counters, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.native.tally import Tally

_MOST_QUERIED_ROWS = 1_000_000
# A client that states its parameters' types can send what fails with these codes without them.
_CODES_OF_UNKNOWN_TYPES = ("42P18", "42725", "42P08", "42883", "42804", "22P02", "22007")
_LOOKS_OF_TYPES = {
    "integer": r"0|-?[1-9]\d{0,8}",
    "numeric": r"-?\d+\.\d+",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d \d\d:[\d:.]+",
    "timestamptz": r"\d{4}-\d\d-\d\d \d\d:[\d:.]+[-+][\d:]+",
    "interval": r"(-?\d+ (year|mon|day)s? ?)+(\d\d:[\d:.]+)?",
}
_CLASS_OF_CONSTRAINTS = "23"
_SCREENING_SECONDS = 2
# A pass that takes a test's answers has a limit of seconds and of executions.
_ANSWERING_SECONDS, _MOST_ANSWERED = 0.05, 1000
_LONG_SECONDS = 5


@dataclass(frozen=True)
class Rehearsed:
    """Rehearsed is a test's job for every arm and round, but for its seed and clients."""

    job: QueryJob
    # One execution took about this long, with its untimed parts.
    seconds: float = 0.0
    # So many logged calls broke a constraint of the loaded data, and are left out.
    rejected_calls: int = 0
    succeeded: bool = True

    def as_a_write(self) -> "Rehearsed":
        return replace(self, job=_with(self.job, replace(self.job.test, writes=True)))

    @property
    def answered_calls(self) -> tuple[Call, ...]:
        """Each inspection runs these calls, which are spread evenly over all."""
        test, affordable = self.job.test, int(_ANSWERING_SECONDS / (self.seconds or math.inf))
        step = math.ceil(len(test.calls) / max(1, min(affordable, _MOST_ANSWERED)))
        calls = test.calls[::step]
        if test.connects:
            # An inspection has one session, and each execution must have its own.
            return calls[:1]
        # A lone call runs twice, since its first execution hides its memory behind new pages.
        return (
            calls * 2 if len(calls) == 1 and self.job.needs_warm_up and not test.writes else calls
        )


@contextlib.contextmanager
def session_on(server: Server) -> Iterator[PGconn]:
    connection = sql.connect(conninfo_of(server))
    try:
        yield connection
    finally:
        connection.finish()


def conninfo_of(server: Server) -> str:
    return f"{server.conninfo} client_encoding=UTF8"


def _queried_calls(connection: PGconn, job: QueryJob) -> tuple[Call, ...]:
    """Run the test's `values` query. With a fixed seed, a resumed run gets the same values."""
    test = job.test
    sql.query(connection, "BEGIN; SELECT setseed(0.5)")
    with sql.libpq_errors():
        result = connection.exec_((test.values_query or "").encode())
    try:
        sql.checked(result)
    except sql.SqlError as error:
        raise sql.SqlError(f"its values query failed: {error.message}") from None
    sql.roll_back(connection)
    needed = max(template_of(own.text).values_needed for own in test.all_statements)
    if not 0 < result.ntuples <= _MOST_QUERIED_ROWS:
        limit = f"and it must return from 1 to {_MOST_QUERIED_ROWS:,}"
        raise sql.SqlError(f"its values query returned {result.ntuples:,} rows, {limit}")
    if result.nfields < needed:
        raise sql.SqlError(f"its values query has no column for ${needed}")
    rows = (
        [result.get_value(row, column) for column in range(result.nfields)]
        for row in range(result.ntuples)
    )
    return tuple(Call(tuple(None if own is None else own.decode() for own in row)) for row in rows)


def _execute(connection: PGconn, job: QueryJob, call: Call) -> int:
    """Run one call, and return its rows."""
    sender, tally = job.sender(0), Tally()
    sender.prepare(connection)
    sender.send(connection, [sender.maker.make(call)], tally)
    return tally.rows


def _with(job: QueryJob, test: QueryTest) -> QueryJob:
    return replace(job, test=test)


def _screened(connection: PGconn, job: QueryJob) -> tuple[tuple[Call, ...], int]:
    """Return the logged calls that the data accepts, and how many it does not.

    A dump that was made after the log already has the rows that the log inserts.
    """
    accepted: list[Call] = []
    tried, deadline = 0, time.monotonic() + _SCREENING_SECONDS
    for call in job.test.calls:
        if accepted and time.monotonic() > deadline:
            break
        tried += 1
        try:
            _execute(connection, job, call)
        except sql.SqlError as error:
            if error.code.startswith(_CLASS_OF_CONSTRAINTS):
                continue
        accepted.append(call)
    return (tuple(accepted), tried - len(accepted)) if accepted else (job.test.calls, 0)


def _uses_up_values(connection: PGconn, job: QueryJob, first_rows: int) -> bool:
    try:
        return _execute(connection, job, job.test.calls[0]) < first_rows
    except sql.SqlError as error:
        return error.code.startswith(_CLASS_OF_CONSTRAINTS)


def _typed_literal(value: str | None) -> str:
    """Return a logged value as SQL, with the type that its text suggests."""
    kinds = (
        kind for kind, pattern in _LOOKS_OF_TYPES.items() if re.fullmatch(pattern, value or "")
    )
    kind = next(kinds, None)
    return f"CAST({literal(value)} AS {kind})" if kind else literal(value)


def _without_parameters(job: QueryJob) -> Iterator[QueryJob]:
    """Yield forms of a logged job that need no types for their parameters, as a log has none."""
    test = replace(job.test, protocol="simple")
    yield _with(job, test)
    texts = (
        template_of(call.text or "").filled(list(map(_typed_literal, call.values)))
        for call in test.calls
    )
    yield _with(job, replace(test, calls=tuple(Call(text=text) for text in texts)))


def _first_execution(connection: PGconn, job: QueryJob) -> tuple[QueryJob, int | None]:
    """Return the job in a form that the server takes, and its first call's rows if it runs."""
    try:
        return job, _execute(connection, job, job.test.calls[0])
    except sql.SqlError as error:
        may_lack_types = job.test.calls[0].values and error.code in _CODES_OF_UNKNOWN_TYPES
    for other in _without_parameters(job) if job.test.is_logged and may_lack_types else ():
        with contextlib.suppress(sql.SqlError):
            return other, _execute(connection, other, other.test.calls[0])
    # An inspection meets the error again, on each arm that has it.
    return job, None


def _warm_seconds(connection: PGconn, job: QueryJob) -> float | None:
    """Time the first call again, now that the session has read the catalogs."""
    sender = job.sender(0)
    with contextlib.suppress(sql.SqlError):
        sender.prepare(connection)
        began = time.monotonic()
        sender.send(connection, [sender.maker.make(job.test.calls[0])], Tally())
        return time.monotonic() - began
    return None


def newest_transaction(server: Server) -> float:
    """Return a number that grows with every write, and is infinite once the server has crashed."""
    try:
        return counters.side_effects(server)["writing_transactions"]
    except sql.SqlError:
        return math.inf


def rehearse(server: Server, job: QueryJob) -> Rehearsed:
    """Rehearse the job, which may change the data. Raise a SqlError if it has no values."""
    newest, said_to_write = newest_transaction(server), job.test.writes
    with session_on(server) as connection:
        if job.test.values_query:
            replace(job, limit_seconds=None).sender(0).prepare(connection)
            job = _with(job, replace(job.test, calls=_queried_calls(connection, job)))
        # Until it is known to write nothing, a test that is to be rolled back is rolled back.
        job = _with(job, replace(job.test, writes=said_to_write or job.test.rolls_back))
        began = time.monotonic()
        job, rows = _first_execution(connection, job)
        seconds = time.monotonic() - began
        test = replace(job.test, writes=said_to_write or newest_transaction(server) > newest)
        job, rejected = replace(job, test=test, needs_warm_up=seconds < _LONG_SECONDS), 0
        if test.writes and test.is_logged:
            calls, rejected = _screened(connection, job)
            job = _with(job, replace(test, calls=calls))
        elif test.writes and len(test.calls) > 1 and rows and not test.rolls_back:
            job = replace(job, uses_up_values=_uses_up_values(connection, job, rows))
        elif rows is not None and not test.writes and seconds < _ANSWERING_SECONDS:
            seconds = _warm_seconds(connection, job) or seconds
    succeeded = rows is not None or bool(rejected)
    return Rehearsed(replace(job, limit_seconds=None), seconds, rejected, succeeded)
