"""This module gets query plans, summarises them for samples, and keeps them as files."""

import hashlib
import json
import re
from dataclasses import replace

from psycopg.pq.abc import PGconn

from pgbenchctl.model.codec import encode
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.sample import QueryPlan
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.journal import Journal

# A FoundPlan is a summary for the sample, and the whole plan.
FoundPlan = tuple[QueryPlan, ExplainOutput]

# Postgres plans the first five executions afresh, and makes a generic plan for the sixth.
PLANNED_EXECUTIONS = 6
EXECUTIONS_TO_SETTLE = PLANNED_EXECUTIONS + 1
ANALYZE = "ANALYZE, BUFFERS"
_MAY_SHOW_MORE = re.compile("Sort|Hash|Gather")
_PARAMETER = re.compile(r"\$\d+")
# Before 17, what a subquery returns is written as a parameter is.
_RETURNED = re.compile(r'"InitPlan \d+ \(returns [^"]*')


def explained(connection: PGconn, options: str, statement: str) -> ExplainOutput:
    ((output,),) = sql.query(connection, f"EXPLAIN (FORMAT JSON, {options}) {statement}")
    return dict(json.loads(output)[0])


def rolled_back(
    connection: PGconn, options: str, statements: dict[str, tuple[str, str]]
) -> dict[str, ExplainOutput]:
    """Explain the statements in one transaction. Each comes with the text to show for it."""
    sql.query(connection, "BEGIN")
    plans = {
        label: {**explained(connection, options, statement), "Query Text": shown}
        for label, (statement, shown) in statements.items()
    }
    sql.query(connection, "ROLLBACK")
    return plans


def _shape(node: ExplainOutput) -> str:
    """Return a plan on one line, without costs or conditions."""
    text = str(node["Node Type"])
    if node.get("Strategy", "Plain") != "Plain":
        text = f"{node['Strategy']} {text}"
    if "Index Name" in node:
        text += f" using {node['Index Name']}"
    inputs = ", ".join(map(_shape, node.get("Plans", [])))
    return f"{text} ({inputs})" if inputs else text


def node_name(node: ExplainOutput) -> str:
    """Name a node, from only those fields that every version writes alike."""
    words = ["Parallel"] if node.get("Parallel Aware") else []
    if node.get("Strategy", "Plain") != "Plain":
        words.append(node["Strategy"])
    words.append(node["Operation"] if node["Node Type"] == "ModifyTable" else node["Node Type"])
    if node.get("Join Type", "Inner") != "Inner":
        words.append(f"({node['Join Type']})")
    if node.get("Scan Direction") == "Backward":
        words.append("Backward")
    if "Index Name" in node:
        words += ["using", node["Index Name"]]
    elif "Relation Name" in node:
        words += ["on", node["Relation Name"]]
    return " ".join(words)


def _nodes(node: ExplainOutput) -> list[str]:
    return [node_name(node), *(name for child in node.get("Plans", []) for name in _nodes(child))]


def _has_parameter(node: ExplainOutput, returned: set[str]) -> bool:
    """Return whether the plan has a parameter of the statement, as only a generic one does.

    The parameters in `returned` stand for the results of subqueries. Within such a subquery,
    though, the same number can only mean the statement's parameter.
    """
    own = {key: value for key, value in node.items() if key not in ("Plans", "Subplan Name")}
    returned = returned - set(_PARAMETER.findall(node.get("Subplan Name", "")))
    unbound = set(_PARAMETER.findall(json.dumps(own))) - returned
    return bool(unbound) or any(_has_parameter(child, returned) for child in node.get("Plans", []))


def workers_launched(node: ExplainOutput) -> int:
    """Return the most parallel workers that any node launched, in a plan that was run."""
    return max([node.get("Workers Launched", 0), *map(workers_launched, node.get("Plans", []))])


def summary(plan: ExplainOutput, prepared: bool) -> QueryPlan:
    root = plan["Plan"]
    returned = _PARAMETER.findall(" ".join(_RETURNED.findall(json.dumps(root))))
    generic = prepared and _has_parameter(root, set(returned))
    workers = workers_launched(root) if "Actual Loops" in root else None
    return QueryPlan(_shape(root), generic, "JIT" in plan, tuple(_nodes(root)), workers=workers)


def found(connection: PGconn, statement: str, prepared: bool, may_run: bool) -> FoundPlan:
    """Return a statement's plan. A read that may spill or launch workers is run, to see that."""
    plan = explained(connection, "VERBOSE", statement)
    short = summary(plan, prepared)
    if may_run and _MAY_SHOW_MORE.search(short.shape) and "Modify" not in short.shape:
        ran = explained(connection, "ANALYZE, BUFFERS, TIMING OFF", statement)
        spills = ran["Plan"]["Temp Written Blocks"] > 0
        short = replace(short, spills=spills, workers=workers_launched(ran["Plan"]))
    return short, plan


def keep(
    journal: Journal, arm: str, test: str, plans: dict[str, FoundPlan]
) -> dict[str, QueryPlan]:
    """Write each whole plan once, and return the summaries with the ids of those files."""
    kept = {}
    for label, (short, whole) in plans.items():
        described = json.dumps([arm, test, label, encode(short)])
        identity = hashlib.sha256(described.encode()).hexdigest()[:16]
        journal.keep_query_plan(identity, whole)
        kept[label] = replace(short, id=identity)
    return kept
