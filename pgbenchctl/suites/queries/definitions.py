"""A definition is a test as the user states it, before any axis or flag applies."""

# `option` returns a dataclass field, so its default is not shared between instances.
# ruff: noqa: RUF009

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import Assignments
from pgbenchctl.model.options.declaration import Syntax, Value, option
from pgbenchctl.model.options.request import Origins
from pgbenchctl.model.sample import DRAIN
from pgbenchctl.model.suite.queries import Call, Protocol

MOST_TESTS = 5000
_LONGEST_NAME = 100
_SQL = Value(syntax=Syntax.ANY_TEXT)
_NAME = Value(syntax=Syntax.NAME)


@dataclass(frozen=True, kw_only=True)
class TestKeys:
    """These are the keys of one test in a suite file."""

    sql: list[str] = option([], _SQL)
    before: list[str] = option([], _SQL)
    after: list[str] = option([], _SQL)
    # This is a query. Rows that are listed instead are in the definition's `calls`.
    values: str | None = option(None, _SQL)
    stdin: str | None = option(None)
    setup: list[str] = option([])
    set: Assignments = option([], Value(syntax=Syntax.SETTINGS))
    config: Assignments = option([], Value(syntax=Syntax.SETTINGS))
    connect: bool = option(False)
    group: str | None = option(None)
    expect: list[str] = option([])
    since: int | None = option(
        None, Value(least=1, most=999, hint="give a major version, as in 13")
    )
    check: bool = option(True)
    rollback: bool = option(False)
    protocol: Protocol | None = option(None, _NAME)
    cache: Literal["warm", "cold"] | None = option(None, _NAME)
    measure: Literal["execution", "planning"] | None = option(None, _NAME)
    weight: float | None = option(None, Value(above=0, most=1e18))


@dataclass(frozen=True)
class Definition:
    keys: TestKeys
    # These are the places of the test's keys. That of `sql` stands for the test as a whole.
    origins: Origins
    # The paths among the keys are relative to this directory.
    directory: Path = Path()
    calls: tuple[Call, ...] = ()
    # The calls are from a log, and `sql` is only their shape.
    is_logged: bool = False
    # If this is set, a statement whose parameters have no values is planned, but not refused.
    may_lack_values: bool = False

    def path(self, text: str) -> Path:
        # Unlike pathlib, os.path leaves an unknown ~name alone.
        return self.directory / os.path.expanduser(text)  # noqa: PTH111


def check_name(name: str, place: str) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        problem = f"a test's name must be one line of 1 to {_LONGEST_NAME} characters"
        raise InputError(f"{place}: {problem}", "rename it")
    if name == DRAIN:
        raise InputError(f"{place}: {DRAIN} is a name that the report uses itself", "rename it")
