"""A test's events under EXPLAIN ANALYZE, prepared as its clients prepare them."""

from __future__ import annotations

import time

from pgbenchctl.engines.native.driver import warmup
from pgbenchctl.runner.clients import values
from pgbenchctl.runner.clients.event_plans import as_text
from pgbenchctl.runner.clients.events import EventMaker
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.plan import Json, Plan

# A statement that takes longer has little to gain from warming up.
_LONGEST_WARM_UP_SECONDS = 5


class NativeAnalyzer:
    """Each event is rolled back, so all find the same rows."""

    def __init__(self, plan: Plan, server: Server, test: Json, cached: bool) -> None:
        dataset, seed = plan.suite["dataset"], plan.stream("analyze")
        rows = values.distinct_numbers(seed, dataset["rows"], first=0, step=1)
        # One table, so that its statements reach their generic plans.
        one_table, bare = {**dataset, "tables": 1}, {**test, "transaction": False}
        self._maker = EventMaker(bare, one_table, plan.prepared, seed, existing_rows=rows)
        self._texts = {each["label"]: each["sql"].format(n=1) for each in test["statements"]}
        self._connection = server.upkeep_connection()
        with sql.libpq_errors():
            for each in self._maker.prepared:
                sql.checked(self._connection.prepare(each.name, each.sql, each.types))
        for statement in warmup.touching(one_table) if cached else ():
            sql.query(self._connection, statement)
        deadline = time.monotonic() + _LONGEST_WARM_UP_SECONDS
        for _ in range(query_plans.EXECUTIONS_TO_SETTLE):
            self._run("ANALYZE" if time.monotonic() < deadline else "ANALYZE OFF")

    def _run(self, options: str) -> dict[str, Json]:
        event = dict(zip(self._maker.labels, self._maker.make(), strict=True))
        statements = {label: (as_text(query), self._texts[label]) for label, query in event.items()}
        return query_plans.rolled_back(self._connection, options, statements)

    def next_event(self) -> dict[str, Json]:
        return self._run(query_plans.ANALYZE)

    def close(self) -> None:
        self._connection.finish()
