"""The plans that a session really uses."""

from __future__ import annotations

import re
from dataclasses import replace

from psycopg.pq.abc import PGconn

from pgbenchctl.runner.clients.events import Query
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.plan import Json

_MAY_SPILL = re.compile("Sort|Hash")


def as_text(query: Query) -> str:
    """EXPLAIN EXECUTE asks the session's own plan cache, so it shows the generic plan once that
    has taken over. EXPLAIN with literals would not."""
    text, values = query
    if values is None:
        return text.decode()
    literals = ", ".join(f"'{value.decode()}'" for value in values)
    return f'EXECUTE "{text.decode()}" ({literals})'


def explain(connection: PGconn, query: Query, *, try_sorts: bool = True) -> tuple[Json, Json]:
    """A summary for the sample, and the whole plan. Only running a sort shows if it spills."""
    plan = query_plans.explained(connection, "VERBOSE", as_text(query))
    summary = query_plans.summary(plan, query[1] is not None)
    if try_sorts and _MAY_SPILL.search(summary["shape"]) and "Modify" not in summary["shape"]:
        ran = query_plans.explained(connection, "ANALYZE, BUFFERS, TIMING OFF", as_text(query))
        summary = replace(summary, spills=ran["Plan"]["Temp Written Blocks"] > 0)
    return summary, plan
