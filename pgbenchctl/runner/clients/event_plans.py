"""This module asks a session for the plan that it really uses for one of an event's queries."""

import re
from dataclasses import replace

from psycopg.pq.abc import PGconn

from pgbenchctl.runner.clients.events import Query
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.query_plans import FoundPlan

_MAY_SPILL = re.compile("Sort|Hash")


def as_text(query: Query) -> str:
    """Return the query as SQL for EXPLAIN.

    EXPLAIN EXECUTE asks the session's own plan cache, so it shows the generic plan once that has
    taken over. EXPLAIN of the statement with literals in it would not.
    """
    text, values = query
    if values is None:
        return text.decode()
    literals = ", ".join(f"'{value.decode()}'" for value in values)
    return f'EXECUTE "{text.decode()}" ({literals})'


def explain(connection: PGconn, query: Query, *, check_spills: bool = True) -> FoundPlan:
    """Return the query's plan. A read that sorts or hashes is also run, to see if it spills."""
    plan = query_plans.explained(connection, "VERBOSE", as_text(query))
    summary = query_plans.summary(plan, query[1] is not None)
    if check_spills and _MAY_SPILL.search(summary.shape) and "Modify" not in summary.shape:
        ran = query_plans.explained(connection, "ANALYZE, BUFFERS, TIMING OFF", as_text(query))
        summary = replace(summary, spills=ran["Plan"]["Temp Written Blocks"] > 0)
    return summary, plan
