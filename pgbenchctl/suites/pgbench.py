"""These are the suites that real pgbench runs: its built-in scripts, and the user's own."""

import re

from pgbenchctl.model.suite.scripts import Script, ScriptTest

BUILT_IN = "pgbench"
OWN = "script"
ROWS_PER_SCALE = 100_000
BYTES_PER_SCALE = 16 * 2**20
GROUPS = {"tps": "throughput"}
# A script that writes by way of a function is found out when it first runs.
_WRITE_STATEMENT = re.compile(
    r"(^|[;(]|\bfor)[^\S\n]*(insert|update|delete|merge|create|drop|alter|truncate|reindex|vacuum"
    r"|cluster|refresh|checkpoint)\b",
    re.IGNORECASE | re.MULTILINE,
)


def tests_of(suite: str, scripts: tuple[Script, ...]) -> tuple[ScriptTest, ...]:
    """Return the suite's built-in tests, and then one that mixes all the user's scripts."""
    built_in = ("select-only", "simple-update", "tpcb-like") if suite == BUILT_IN else ()
    tests = [
        ScriptTest(
            name=name,
            scripts=(Script(name, 1, None),),
            writes=name != "select-only",
            position=position,
        )
        for position, name in enumerate(built_in)
    ]
    if scripts:
        writes = any(_WRITE_STATEMENT.search(script.text or "") for script in scripts)
        tests.append(
            ScriptTest(
                name="+".join(script.name for script in scripts),
                scripts=scripts,
                writes=writes,
                position=len(tests),
            )
        )
    return tuple(tests)
