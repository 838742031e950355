"""This module explains a test: for `explain`, and where there are no values to run it with."""

import re
from contextlib import ExitStack
from dataclasses import replace

from psycopg.pq.abc import PGconn

from pgbenchctl.engines.queries.driver import privacy
from pgbenchctl.engines.queries.driver.cold import cold_session
from pgbenchctl.engines.queries.driver.events import Event
from pgbenchctl.engines.queries.driver.job import QueryJob, QuerySender
from pgbenchctl.engines.queries.driver.rehearsal import session_on
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.suite.queries import QueryTest
from pgbenchctl.psql.masking import mask
from pgbenchctl.psql.parameters import template_of
from pgbenchctl.runner.cluster import query_plans, sql
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer
from pgbenchctl.runner.native.tally import Tally

# These statements cannot run within a transaction of ours.
_NEEDS_ITS_OWN_TRANSACTIONS = re.compile(
    r"^\s*(begin|start|commit|end|rollback|abort|vacuum|cluster|reindex|call|do|discard)\b"
    r"|\bconcurrently\b|^\s*\w+\s+(database|system|tablespace)\b",
    re.IGNORECASE,
)


def generic_plan(server: Server, job: QueryJob) -> FoundPlan:
    """Return the plan that suits any values. Unlike EXPLAIN (GENERIC_PLAN), this works from 12."""
    test, sender = job.test, job.sender(0)
    template = template_of(test.calls[0].text or test.statements[0].text)
    with session_on(server) as connection, sender.executing(connection):
        sender.prepare(connection)
        # The NULLs that stand in for the values would prune every partition.
        sql.query(connection, "SET enable_partition_pruning = off")
        sql.query(connection, "SET plan_cache_mode = force_generic_plan")
        sql.checked(connection.prepare(b"generic", template.text.encode()))
        nulls = ", ".join("NULL" for _ in template.used)
        short, whole = query_plans.found(connection, f"EXECUTE generic({nulls})", True, False)
    return replace(short, generic=True), privacy.plan_to_show(test, whole)


def _analyzed(
    connection: PGconn, sender: QuerySender, test: QueryTest, event: Event
) -> dict[str, ExplainOutput]:
    outputs, labels = {}, iter(sender.labels)
    with sender.executing(connection):
        for step in event.steps:
            label = next(labels) if step.timed else ""
            if not step.explainable:
                sender.run(connection, step)
                continue
            sender.ready(connection, step)
            plan = query_plans.explained(connection, query_plans.ANALYZE, step.explainable)
            outputs[label] = {**privacy.plan_to_show(test, plan), "Query Text": step.shown}
    return outputs


def analyzer(server: Server, job: QueryJob, held: ExitStack) -> Analyzer:
    """Return an analyzer whose executions are rolled back where they can be, to keep the rows."""
    texts = (mask(statement.text) for statement in job.test.all_statements)
    can_roll_back = not any(map(_NEEDS_ITS_OWN_TRANSACTIONS.search, texts))
    # EXPLAIN ANALYZE runs even a statement of which only the planning was measured.
    test = replace(job.test, writes=True, rolls_back=job.test.rolls_back or can_roll_back)
    sender = replace(job, test=test).sender(0)

    def next_event() -> Event:
        return sender.maker.make(sender.next_call(), explained=True)

    def analyze_cold() -> dict[str, ExplainOutput]:
        event = next_event()
        with cold_session(server, sender, event) as connection:
            return _analyzed(connection, sender, test, replace(event, before=[]))

    if test.is_cold:
        return analyze_cold
    connection = held.enter_context(session_on(server))
    sender.prepare(connection)
    sender.send(connection, sender.make(max(1, job.settling_events), True), Tally())
    return lambda: _analyzed(connection, sender, test, next_event())
