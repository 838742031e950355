"""These are the suites that real pgbench runs: its built-in scripts, and the user's own."""

import re

from pgbenchctl.model.suite.scripts import Script, ScriptTest

BUILT_IN = "pgbench"
OWN = "script"
ROWS_PER_SCALE = 100_000
BYTES_PER_SCALE = 16 * 2**20
GROUPS = {"tps": "throughput"}
# A script that writes only later than this, or through a function, is found out when it runs.
_MOST_SEARCHED_LETTERS = 100_000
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
        starts = [(script.text or "")[:_MOST_SEARCHED_LETTERS] for script in scripts]
        writes = any(map(_WRITE_STATEMENT.search, starts))
        tests.append(
            ScriptTest(
                name="+".join(script.name for script in scripts),
                scripts=scripts,
                writes=writes,
                position=len(tests),
            )
        )
    return tuple(tests)
