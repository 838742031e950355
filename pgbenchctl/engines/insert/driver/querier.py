"""A querier sends one client's queries as fast as they go, for as long as its writer works."""

import random
import time
from collections.abc import Callable

from psycopg.pq.abc import PGconn

from pgbenchctl.engines.insert.driver.job import Job, Outcome, Tally
from pgbenchctl.engines.insert.driver.rows import drawn_like
from pgbenchctl.model.suite.inserts import Query
from pgbenchctl.runner.cluster import sql

# The head is the table's newest id. It is looked up again after so many queries by id.
_QUERIES_PER_HEAD = 100


class Querier:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._connection = sql.connect_client(job.conninfo)
        self.connections = {"query": self._connection}
        self._rng = random.Random(f"{job.seed}/{job.table}/queries")
        self._head = 0
        self._makers = {query.label: self._prepare(query) for query in job.step.queries}

    def _prepare(self, query: Query) -> Callable[[], bytes]:
        """Prepare the query, and return a function that makes its EXECUTE with new values."""
        types = ", ".join([query.type] * query.count)
        text = query.sql.format(n=self._job.table)
        sql.query(self._connection, f"PREPARE {query.label} ({types}) AS {text}")
        start = f"EXECUTE {query.label} (".encode()
        if query.column != "id":
            value = drawn_like(query.column, self._job.dataset, self._rng)
            return lambda: start + value() + b")"
        template, unit = start + b", ".join([b"%d"] * query.count) + b")", self._rng.random

        def points() -> bytes:
            tail = self._job.shared.tail
            width = self._head - tail
            return template % tuple([tail + unit() * width for _ in range(query.count)])

        return points

    def find_head(self) -> None:
        self._head = int(sql.query(self._connection, self._job.id_query("max"))[0][0])

    def run(self) -> Outcome:
        job, makers, tally = self._job, list(self._makers.values()), Tally(self._job.origin)
        by_id = job.step.queries[0].column == "id"
        send, unit = self._connection.exec_, self._rng.random
        now, shared = time.monotonic, job.shared
        while not shared.tail and not shared.done:
            time.sleep(0.001)
        while not shared.done or not tally.operations:
            if by_id and tally.operations % _QUERIES_PER_HEAD == 0:
                self.find_head()
            statement = makers[int(unit() * len(makers))]()
            sent = now()
            result = send(statement)
            ended = now()
            tally.add(sent, ended, 1, sql.checked(result).ntuples)
        return Outcome(job.table, job.start, now(), {"query": tally})

    def to_explain(self) -> dict[str, tuple[PGconn, str]]:
        """Return each query by label, with the connection that has prepared it."""
        return {label: (self._connection, make().decode()) for label, make in self._makers.items()}
