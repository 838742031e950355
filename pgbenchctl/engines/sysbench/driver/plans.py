"""This module finds the plans that sysbench's sessions had, by preparing statements as they do."""

from dataclasses import replace

from pgbenchctl.model.suite.statements import StatementData, StatementTest
from pgbenchctl.runner.clients import event_plans
from pgbenchctl.runner.clients.events import INT8, EventMaker
from pgbenchctl.runner.cluster.query_plans import EXECUTIONS_TO_SETTLE, FoundPlan
from pgbenchctl.runner.cluster.server import Server


def explain(
    server: Server, dataset: StatementData, test: StatementTest, prepared: bool
) -> dict[str, FoundPlan]:
    maker = EventMaker(test, replace(dataset, tables=1), prepared, "explain")
    server.query("DEALLOCATE ALL")
    # sysbench binds every integer as a bigint.
    maker.prepare(server.admin, integer_type=INT8)
    found = {}
    # EXPLAIN EXECUTE runs nothing, yet counts towards the switch to a generic plan.
    for left in reversed(range(EXECUTIONS_TO_SETTLE if maker.is_prepared else 1)):
        for label, query in maker.make_for_explain().items():
            found[label] = event_plans.explain(server.admin, query, check_spills=left == 0)
    return found
