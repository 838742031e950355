"""This module runs a step's statements under EXPLAIN ANALYZE, on the first client's table."""

from pgbenchctl.engines.insert.driver.job import Job, Shared
from pgbenchctl.engines.insert.driver.querier import Querier
from pgbenchctl.engines.insert.driver.rows import Batches
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.suite.inserts import InsertData, InsertStep
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer


class StepAnalyzer(Analyzer):
    """Each event is rolled back, so all events find the same rows."""

    def __init__(self, server: Server, dataset: InsertData, step: InsertStep, seed: str) -> None:
        self._job = job = Job(server.conninfo, dataset, step, 1, seed, 0, 0, Shared())
        self._querier = Querier(job)
        self._connection = self._querier.connections["query"]
        self._batches = Batches(dataset, step, 1, seed)
        job.shared.tail = int(sql.query(self._connection, job.id_query("min"))[0][0] or 1)
        self._querier.find_head()
        for _ in range(query_plans.EXECUTIONS_TO_SETTLE):
            self.next_event()

    def next_event(self) -> dict[str, ExplainOutput]:
        job, step = self._job, self._job.step
        texts = {query.label: query.sql.format(n=1) for query in step.queries}
        statements = {
            label: (statement, texts[label])
            for label, (_, statement) in self._querier.to_explain().items()
        }
        insert = self._batches.make(step.batch).decode()
        statements["insert"] = insert, job.dataset.insert.format(n=1) + "..."
        if step.deletes:
            delete = job.delete_statement(step.batch)
            statements["delete"] = delete, delete
        return query_plans.rolled_back(self._connection, query_plans.ANALYZE, statements)

    def close(self) -> None:
        self._connection.finish()
