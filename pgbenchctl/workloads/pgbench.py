"""Suites that real pgbench runs: its built-in scripts, and the user's own."""

import re
from dataclasses import dataclass
from typing import Literal

BUILT_IN, OWN = "pgbench", "script"
ROWS_PER_SCALE = 100_000
BYTES_PER_SCALE = 16 * 2**20
GROUPS = {"tps": "throughput"}
# A script that writes by way of a function is found out when it first runs.
_WRITING = re.compile(
    r"(^|[;(]|\bfor)\s*(insert|update|delete|merge|create|drop|alter|truncate|reindex|vacuum"
    r"|cluster|refresh|checkpoint)\b",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Script:
    name: str
    weight: int
    # None for a built-in script, which the pgbench that runs it supplies.
    text: str | None


@dataclass(frozen=True)
class ScriptTest:
    """Several scripts are one test, mixed by their weights, as they are to pgbench."""

    name: str
    scripts: tuple[Script, ...]
    writes: bool
    position: int
    group: str = "tps"
    unit: str = "transactions/s"
    snapshot: str = "loaded"


@dataclass(frozen=True)
class Input:
    name: str
    kind: Literal["sql", "archive", "data"]
    # Its name among the files that are shipped to the host.
    file: str


@dataclass(frozen=True)
class ScriptData:
    # A guess, until the data is loaded.
    bytes: int
    # Of pgbench's own tables, if they are wanted. The inputs are loaded after them.
    scale: int | None
    inputs: tuple[Input, ...]


@dataclass(frozen=True)
class ScriptSuite:
    name: str
    groups: dict[str, str]
    tests: tuple[ScriptTest, ...]
    dataset: ScriptData
    variables: dict[str, str]
    max_tries: int


def tests_of(suite: str, scripts: tuple[Script, ...]) -> tuple[ScriptTest, ...]:
    built_in = ("select-only", "simple-update", "tpcb-like") if suite == BUILT_IN else ()
    tests = [
        ScriptTest(name, (Script(name, 1, None),), name != "select-only", position)
        for position, name in enumerate(built_in)
    ]
    if scripts:
        writes = any(_WRITING.search(script.text or "") for script in scripts)
        tests.append(ScriptTest("+".join(s.name for s in scripts), scripts, writes, len(tests)))
    return tuple(tests)
