"""This module is the insert engine as the round loop sees it: its driver and its sessions."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from pgbenchctl.engines.insert.driver import debt
from pgbenchctl.engines.insert.driver.job import Job, Shared
from pgbenchctl.engines.insert.driver.querier import Querier
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.engines.insert.driver.trial import Trial
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.sample import StepDetails
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import Maintenance, Test
from pgbenchctl.model.suite.inserts import InsertStep, InsertSuite
from pgbenchctl.runner.cluster import maintenance, query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Driver, Measurement, SequenceSession
from pgbenchctl.runner.errors import DiskFullError, RunError

# This checksum is cheap on a billion rows, and the same in every version.
_CONTENT = """
    SELECT count(*), coalesce(sum((transactionid * cashregisterid + customerid + productid
        + price::bigint + ascii(right(data, 1)) + extract(epoch FROM dateandtime)::bigint)
        % 65521), 0)
    FROM pi{n}"""


@dataclass
class InsertSession(SequenceSession):
    """An InsertSession is one arm's round, which ends with the first step that fails.

    As in the published benchmark, there is no warm-up.
    """

    def __post_init__(self) -> None:
        self._suite = narrowed(self.driver.plan.suite, InsertSuite)
        self._steps = iter(self._suite.steps)
        # By the server's replies, the tables should hold so many rows.
        self._rows = 0
        self._trial: Trial | None = None
        self._kills_before = self._kills()

    def _kills(self) -> int:
        limit = self.driver.workspace.memory_limit
        return limit.kills() if limit else 0

    def _cause(self, error: RunError | OSError) -> str:
        if self.driver.workspace.disk_is_full([str(error), self.server.log()]):
            return DiskFullError().message
        if self._kills() > self._kills_before:
            return "the kernel killed a server process that went over --memory-limit"
        return str(error)

    def _guarded(self, name: str, action: Callable[[], Measurement]) -> dict[str, Measurement]:
        """Run the action, unless an earlier one failed. An error makes the measurement invalid."""
        arm = self.server.arm
        if self.failure:
            return {arm.id: Measurement(invalid=self.failure)}
        try:
            self.show(name)
            return {arm.id: action()}
        except (RunError, OSError) as error:
            self.failure = f"the round ended in {name}: {self._cause(error)}"
            # The debt may tell why. It goes in the sample, since a full disk takes no new file.
            details = StepDetails(debt=self._trial.readings if self._trial else None)
            return {arm.id: Measurement(invalid=self.failure, details=details)}

    def _next_step(self, seed: str) -> Measurement:
        """Run the next step, after the maintenance that may come before it."""
        server, dataset = self.server, self._suite.dataset
        step, maintenance_seconds = next(self._steps), None
        if isinstance(step, Maintenance):
            maintenance_seconds = maintenance.maintain(server, step, dataset.tables)
            debt.await_statistics(server)
            step = narrowed(next(self._steps), InsertStep)
        self._trial = Trial(server, dataset, step, self._rows)
        measured = self._trial.run(seed, self.driver.journal)
        self._trial = None
        measured.details.maintenance_seconds = maintenance_seconds
        self._rows += int(measured.counters["insert_rows"] - measured.counters["delete_rows"])
        return measured

    def _drain(self) -> Measurement:
        server = self.server
        # The drain comes first, since autovacuum would go on while the tables are read through.
        drained = maintenance.drain(server)
        if drained.invalid:
            raise RunError(drained.invalid)
        found = [server.query(_CONTENT.format(n=n))[0] for n in self._suite.dataset.table_numbers]
        rows = sum(int(count) for count, _ in found)
        if rows != self._rows:
            raise RunError(
                f"the tables hold {rows:,} rows, and the replies add up to {self._rows:,}"
            )
        checksum = sum(int(checksum) for _, checksum in found)
        drained.counters |= {"table_rows": rows, "table_checksum": checksum}
        with suppress(RunError), self.driver.journal.raw_output("bloat.json") as kept:
            kept.write(json.dumps(debt.bloat(server)).encode())
        return drained

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        return self._guarded(test.name, lambda: self._next_step(seed))

    def drain(self) -> dict[str, Measurement]:
        return self._guarded("the drain", self._drain)

    def analyzer(self, server: Server, test: Test, quota: Quota, held: ExitStack) -> Analyzer:
        """Explain on the first client's table. Each event is rolled back, to keep the rows."""
        dataset, step = self._suite.dataset, narrowed(test, InsertStep)
        seed = self.driver.plan.stream("analyze")
        job = Job(server.conninfo, dataset, step, 1, seed, 0, 0, Shared())
        querier, batches = Querier(job), Batches(dataset, step, 1, seed)
        connection = querier.connections["query"]
        held.callback(connection.finish)
        job.shared.tail = int(sql.query(connection, job.id_query("min"))[0][0] or 1)
        querier.find_head()
        texts = {query.label: query.sql.format(n=1) for query in step.queries}

        def next_event() -> dict[str, ExplainOutput]:
            queries = querier.to_explain().items()
            statements = {label: (statement, texts[label]) for label, (_, statement) in queries}
            insert = batches.make(step.batch).decode()
            statements["insert"] = insert, dataset.insert.format(n=1) + "..."
            if step.deletes:
                delete = job.delete_statement(step.batch)
                statements["delete"] = delete, delete
            return query_plans.rolled_back(connection, query_plans.ANALYZE, statements)

        for _ in range(query_plans.EXECUTIONS_TO_SETTLE):
            next_event()
        return next_event


class InsertDriver(Driver):
    """This driver prepares no snapshot, because the load is the benchmark's first step."""

    session_type = InsertSession
    survives_a_full_disk = True
