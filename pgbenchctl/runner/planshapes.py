"""Query plans: their summaries in samples, and their files in the run."""

from __future__ import annotations

import hashlib
import json
import re

from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json

_PARAMETER = re.compile(r"\$\d")


def _shape(node: Json) -> str:
    """A plan on one line, without costs or conditions."""
    text = str(node["Node Type"])
    if node.get("Strategy", "Plain") != "Plain":
        text = f"{node['Strategy']} {text}"
    if "Index Name" in node:
        text += f" using {node['Index Name']}"
    inputs = ", ".join(map(_shape, node.get("Plans", [])))
    return f"{text} ({inputs})" if inputs else text


def summary(plan: Json, prepared: bool) -> Json:
    generic = prepared and bool(_PARAMETER.search(json.dumps(plan["Plan"])))
    return {"shape": _shape(plan["Plan"]), "generic": generic, "jit": "JIT" in plan}


def keep(
    journal: Journal, arm: str, test: str, plans: dict[str, tuple[Json, Json]]
) -> dict[str, Json]:
    """Write each whole plan once, and return the summaries with the ids of those files."""
    kept = {}
    for label, (short, whole) in plans.items():
        identity = hashlib.sha256(json.dumps([arm, test, label, short]).encode()).hexdigest()[:16]
        journal.keep_query_plan(identity, whole)
        kept[label] = {**short, "id": identity}
    return kept
