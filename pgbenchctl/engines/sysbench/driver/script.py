"""The Lua that sysbench runs: the plan's workload data, and our interpreter of it."""

from __future__ import annotations

import pkgutil

from pgbenchctl.model.codec import encode
from pgbenchctl.runner.cluster.server import LIFT_LIMITS
from pgbenchctl.runner.plan import Plan


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{_literal(k)}] = {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, str):
        plain = (
            chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03}" for b in value.encode()
        )
        return f'"{"".join(plain)}"'
    return str(value).lower()


def text(plan: Plan) -> bytes:
    tests = {step["test"]["name"]: step["test"] for step in plan.steps if step["kind"] == "run"}
    data = {
        "dataset": encode(plan.suite.dataset),
        "tests": encode(tests),
        "lift_limits": LIFT_LIMITS,
    }
    interpreter = pkgutil.get_data(__package__, "workload.lua") or b""
    return f"WORKLOAD = {_literal(data)}\n\n".encode() + interpreter
