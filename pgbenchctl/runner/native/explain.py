"""The plans that a session really uses."""

from __future__ import annotations

import json

from psycopg.pq.abc import PGconn

from pgbenchctl.runner import planshapes, sql
from pgbenchctl.runner.native.events import Query
from pgbenchctl.runner.plan import Json


def explain(connection: PGconn, query: Query) -> tuple[Json, Json]:
    """A summary for the sample, and the whole plan.

    EXPLAIN EXECUTE asks the session's own plan cache, so it shows the generic plan once that
    has taken over. EXPLAIN with literals would not.
    """
    text, values = query
    statement = text.decode()
    if values is not None:
        literals = ", ".join(f"'{value.decode()}'" for value in values)
        statement = f'EXECUTE "{statement}" ({literals})'
    ((output,),) = sql.query(connection, f"EXPLAIN (FORMAT JSON, VERBOSE) {statement}")
    plan = json.loads(output)[0]
    return planshapes.summary(plan, values is not None), plan
