"""The plans that sysbench's sessions had, from a session that prepares as they do."""

from __future__ import annotations

from pgbenchctl.runner.clients.event_plans import explain
from pgbenchctl.runner.clients.events import INT4, EventMaker
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.plan import Json, Plan

# sysbench binds every integer as this.
_INT8 = 20


def plans(server: Server, plan: Plan, test: Json) -> dict[str, tuple[Json, Json]]:
    """EXPLAIN EXECUTE runs nothing, yet counts towards the switch to a generic plan."""
    one_table = {**plan.suite["dataset"], "tables": 1}
    maker = EventMaker(test, one_table, plan.prepared, "explain")
    server.query("DEALLOCATE ALL")
    with sql.libpq_errors():
        for each in maker.prepared:
            types = [_INT8 if oid == INT4 else oid for oid in each.types]
            sql.checked(server.admin.prepare(each.name, each.sql, types))
    found = {}
    for left in reversed(range(query_plans.EXECUTIONS_TO_SETTLE if maker.prepared else 1)):
        for label, query in dict(zip(maker.labels, maker.make(), strict=True)).items():
            if label not in ("begin", "commit"):
                found[label] = explain(server.admin, query, try_sorts=not left)
    return found
