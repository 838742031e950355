"""An inspection runs fixed calls on a new session, untimed, for their answer and their memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from psycopg import pq
from psycopg.pq.abc import PGresult

from pgbenchctl.engines.queries.driver.job import QueryJob
from pgbenchctl.engines.queries.driver.rehearsal import session_on
from pgbenchctl.model.sample import Answer
from pgbenchctl.model.suite.queries import Call
from pgbenchctl.psql.masking import mask
from pgbenchctl.runner.clients.answers import ONE_WAY_TO_PRINT, Column, Digest, Row, leeway_of
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.host import processes

# Of a larger result, only the rows are counted. A value takes a microsecond or two to hash.
_MOST_COMPARED_VALUES = 500_000
# The time zone also decides what a query means, and so it stays as the arm has it.
_PRINTING = {name: value for name, value in ONE_WAY_TO_PRINT.items() if name != "TimeZone"}
_LINE = [Column("line", type_oid=25)]


@dataclass(frozen=True)
class Inspection:
    # This is None if the test's results are not compared.
    answer: Answer | None
    peak_memory_bytes: int


def _add(digest: Digest, result: PGresult, copied: list[Row]) -> None:
    count = result.ntuples or result.command_tuples or 0
    places = range(result.nfields)
    if count * max(1, result.nfields) > _MOST_COMPARED_VALUES:
        digest.add(count, [], [])
    elif copied:
        digest.add(count, _LINE, copied)
    else:
        names = [(result.fname(place) or b"").decode(errors="replace") for place in places]
        columns = [Column(name, result.ftype(place)) for place, name in enumerate(names)]
        rows = [[result.get_value(row, place) for place in places] for row in range(result.ntuples)]
        digest.add(count, columns, list(rows))


def _combined(answers: list[Answer]) -> Answer:
    has_leeway = any(answer.strict for answer in answers)
    return Answer(
        rows=sum(answer.rows for answer in answers),
        hash="".join(answer.hash for answer in answers),
        totals=tuple(total for answer in answers for total in answer.totals),
        executions=answers[0].executions,
        may_tie=any(answer.may_tie for answer in answers),
        strict=_combined([answer.strict or answer for answer in answers]) if has_leeway else None,
    )


def _peak_memory_bytes(pid: int) -> int:
    """Return the most private memory that a process has had. What it shares has only grown."""
    sizes = processes.numbers_in(Path(f"/proc/{pid}/status"))
    return sizes.get("VmHWM", 0) - sizes.get("RssShmem", 0) - sizes.get("RssFile", 0)


def inspect(server: Server, job: QueryJob, calls: Sequence[Call], compares: bool) -> Inspection:
    """Run the calls, or raise the SqlError that one of them meets."""
    settings = _PRINTING | job.test.settings
    sender = replace(job, test=replace(job.test, settings=settings)).sender(0)
    leeways = [
        leeway_of(mask(calls[0].text or statement.text)) for statement in job.test.statements
    ]
    digests = [Digest(leeway) if leeway and compares else None for leeway in leeways]
    with session_on(server) as connection, sender.executing(connection):
        sender.prepare(connection)
        for call in calls:
            event = sender.maker.make(call)
            digest_by_step = {
                id(step): own for step, own in zip(event.statements, digests, strict=True)
            }
            for step in event.steps:
                copied: list[bytes] = []
                result = sender.run(connection, step, copied.append)
                if digest := digest_by_step.get(id(step)):
                    _add(digest, result, [[line] for line in copied])
            if connection.transaction_status != pq.TransactionStatus.IDLE:
                raise sql.SqlError("it leaves a transaction open; end it in sql, or in after")
        memory = _peak_memory_bytes(connection.backend_pid)
    answers = [digest.answer() for digest in digests if digest]
    return Inspection(_combined(answers) if answers else None, memory)
