"""The plans that a session really uses."""

from __future__ import annotations

import hashlib
import json
import re

from psycopg.pq.abc import PGconn

from pgbenchctl.runner import sql
from pgbenchctl.runner.native.events import Query
from pgbenchctl.runner.plan import Json

_PARAMETER = re.compile(r"\$\d")


def shape(node: Json) -> str:
    """A plan on one line, without costs or conditions."""
    text = str(node["Node Type"])
    if node.get("Strategy", "Plain") != "Plain":
        text = f"{node['Strategy']} {text}"
    if "Index Name" in node:
        text += f" using {node['Index Name']}"
    inputs = ", ".join(map(shape, node.get("Plans", [])))
    return f"{text} ({inputs})" if inputs else text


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
    generic = bool(_PARAMETER.search(output))
    summary: Json = {"shape": shape(plan["Plan"]), "generic": generic, "jit": "JIT" in plan}
    return summary, plan


def plan_id(*identity: object) -> str:
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
