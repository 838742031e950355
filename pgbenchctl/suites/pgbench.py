"""These are the suites that real pgbench runs: its built-in scripts, and the user's own."""

from pgbenchctl.model.suite.scripts import Script, ScriptTest
from pgbenchctl.psql.writes import seems_to_write

BUILT_IN = "pgbench"
OWN = "script"
ROWS_PER_SCALE = 100_000
BYTES_PER_SCALE = 16 * 2**20
GROUPS = {"tps": "throughput"}
# A script that writes only later than this, or through a function, is found out when it runs.
_MOST_SEARCHED_LETTERS = 100_000
# A longer name would not leave room for its figures on a line of the report.
_LONGEST_NAME_OF_A_MIX = 34


def _name_of(scripts: tuple[Script, ...]) -> str:
    name = "+".join(script.name for script in scripts)
    is_too_long = len(scripts) > 1 and len(name) > _LONGEST_NAME_OF_A_MIX
    return f"mix-of-{len(scripts)}" if is_too_long else name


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
        writes = any(map(seems_to_write, starts))
        tests.append(
            ScriptTest(
                name=_name_of(scripts),
                scripts=scripts,
                writes=writes,
                position=len(tests),
            )
        )
    return tuple(tests)
