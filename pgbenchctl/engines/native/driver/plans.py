"""This module runs a test's events under EXPLAIN ANALYZE, prepared as its clients prepare them."""

import time
from dataclasses import replace

from pgbenchctl.engines.native.driver import warmup
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.statements import StatementData, StatementTest
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.event_plans import as_text
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer

# A statement that takes longer has little to gain from warming up.
_LONGEST_WARM_UP_SECONDS = 5


class NativeAnalyzer(Analyzer):
    """Each event is rolled back, so all events find the same rows."""

    def __init__(
        self, plan: Plan, dataset: StatementData, server: Server, test: StatementTest, cached: bool
    ) -> None:
        seed = plan.stream("analyze")
        rows = values.distinct_numbers(seed, dataset.rows, first=0, step=1)
        # Only one table is used, so that its statements reach their generic plans.
        dataset, test = replace(dataset, tables=1), replace(test, transaction=False)
        self._maker = EventMaker(test, dataset, plan.options.prepared, seed, existing_rows=rows)
        self._texts = {statement.label: statement.sql.format(n=1) for statement in test.statements}
        self._connection = server.upkeep_connection()
        self._maker.prepare(self._connection)
        if cached:
            for statement in warmup.page_reads(dataset):
                sql.query(self._connection, statement)
        deadline = time.monotonic() + _LONGEST_WARM_UP_SECONDS
        for _ in range(query_plans.EXECUTIONS_TO_SETTLE):
            self._run("ANALYZE" if time.monotonic() < deadline else "ANALYZE OFF")

    def _run(self, options: str) -> dict[str, ExplainOutput]:
        event = self._maker.make_for_explain()
        statements = {label: (as_text(query), self._texts[label]) for label, query in event.items()}
        return query_plans.rolled_back(self._connection, options, statements)

    def next_event(self) -> dict[str, ExplainOutput]:
        return self._run(query_plans.ANALYZE)

    def close(self) -> None:
        self._connection.finish()
