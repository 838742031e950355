"""This module writes the Lua that sysbench runs: the suite as data, and our interpreter of it."""

import pkgutil

from pgbenchctl.model.codec import encode
from pgbenchctl.model.suite.statements import ProtocolStep, ProtocolSuite
from pgbenchctl.runner.cluster.server import LIFT_LIMITS


def _literal(value: object) -> str:
    """Return a JSON value as Lua."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{_literal(k)}] = {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, str):
        plain = (
            chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03}" for b in value.encode()
        )
        return f'"{"".join(plain)}"'
    return str(value).lower()


def text(suite: ProtocolSuite) -> bytes:
    tests = {step.test.name: step.test for step in suite.steps if isinstance(step, ProtocolStep)}
    data = encode({"dataset": suite.dataset, "tests": tests, "lift_limits": LIFT_LIMITS})
    interpreter = pkgutil.get_data(__package__, "workload.lua") or b""
    return f"WORKLOAD = {_literal(data)}\n\n".encode() + interpreter
