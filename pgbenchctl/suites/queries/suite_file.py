"""This module reads a suite file, and writes one for a run directory."""

# `option` returns a dataclass field, so its default is not shared between instances.
# ruff: noqa: RUF009

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options.declaration import declared, option
from pgbenchctl.model.options.request import Origins
from pgbenchctl.model.suite.queries import Call
from pgbenchctl.parsing.validation import parse_options
from pgbenchctl.parsing.yamlfile import Dialect, parse_yaml
from pgbenchctl.suites.queries.definitions import Definition, TestKeys, check_name
from pgbenchctl.textfile import PLAIN_SPACES, read_text

_INDENT_AND_KEY = re.compile(r"^(?:[^\S\n]|-)*(?:[\w.-]+:[^\S\n]*)?", re.MULTILINE)
_SUITE = Dialect(
    title="a suite file",
    example="tests: {count: {sql: SELECT count(*) FROM t}}",
    most_bytes=16 * 2**20,
    most_values=500_000,
    has_own_names=lambda path: path == ("tests",),
    # A test left empty is refused by its name, and a setting left empty is the empty string.
    keeps_empty_values=lambda path: path == ("tests",) or path[2:] in (("set",), ("config",)),
    has_nulls=True,
    has_sql=True,
)


@dataclass(frozen=True, kw_only=True)
class _SuiteKeys:
    """These are the keys of a suite file, beside `tests`."""

    setup: list[str] = option([])
    data: list[str] = option([])


@dataclass(frozen=True)
class SuiteFile:
    setups: list[Path]
    data: list[Path]
    tests: dict[str, Definition]


def _calls(rows: list[Any], origins: Origins, name: str) -> tuple[Call, ...]:
    """Return the rows of `values`. A row of one value needs no brackets."""
    calls: list[Call] = []
    for index, row in enumerate(rows):
        values = row if isinstance(row, list) else [row]
        where = origins.named("tests", name, "values", index)
        if not all(value is None or isinstance(value, str) for value in values):
            raise InputError(
                f"{where}: a row should be a list of plain values",
                "put an array or JSON in quotes, as in [7, '{1,2}']",
            )
        if any("\0" in value for value in values if value):
            raise InputError(f"{where}: PostgreSQL's text cannot hold the character 0")
        if calls and len(values) != len(calls[0].values):
            counts = f"{len(values)} values, and the first has {len(calls[0].values)}"
            raise InputError(f"{where}: this row has {counts}", "give all rows as many")
        calls.append(Call(tuple(values)))
    if not calls:
        where = origins.named("tests", name, "values")
        raise InputError(f"{where}: it has no row", "add rows, or leave the key out")
    return tuple(calls)


def _existing(directory: Path, texts: list[str], where: str) -> list[Path]:
    paths = [directory / os.path.expanduser(text) for text in texts]  # noqa: PTH111
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"{where}: {path} does not exist", "a path starts from the suite file")
        if path.is_dir() and not (path / "toc.dat").exists():
            raise InputError(f"{where}: {path} is a folder", "give its files")
    return paths


def _definition(name: str, given: object, origins: Origins, directory: Path) -> Definition:
    place = origins.origin("tests", name)
    check_name(name, place)
    # A test that has only its SQL needs no key for it.
    values: dict[str, Any] = dict(given) if isinstance(given, dict) else {"sql": given or []}
    own = Origins({(key,): origins.origin("tests", name, key) for key in ("sql", *values)})
    calls: tuple[Call, ...] = ()
    if isinstance(values.get("values"), list):
        calls = _calls(values.pop("values"), origins, name)
    keys = parse_options(TestKeys, values, own)
    if not keys.sql:
        raise InputError(f"{place}: sql is missing from the test {name}", "add `sql: SELECT ...`")
    _existing(directory, keys.setup, own.named("setup"))
    _existing(directory, [keys.stdin] if keys.stdin else [], own.named("stdin"))
    return Definition(keys, own, directory, calls)


def _with_plain_indents(text: str) -> str:
    """Replace the no-break spaces that a web page leaves before a key, and after its colon."""
    return _INDENT_AND_KEY.sub(lambda found: found[0].translate(PLAIN_SPACES), text)


def read_suite_file(path: Path) -> SuiteFile:
    if path.is_dir() or path.suffix.lower() in (".sql", ".csv", ".log"):
        raise InputError(f"{path} is not a suite file", f"give it as --queries {path}")
    # A no-break space may be part of a string, so it is left to the reader of the SQL.
    text = read_text(path, plain_spaces=False, most_bytes=_SUITE.most_bytes)
    values, origins = parse_yaml(_with_plain_indents(text), path, _SUITE)
    tests = values.pop("tests", None)
    for key in values.keys() - declared(_SuiteKeys).keys():
        known = ["tests", *declared(_SuiteKeys)]
        raise InputError(f"{origins.origin(key)}: unknown key {key}", suggest(key, known))
    keys = parse_options(_SuiteKeys, values, origins)
    if not (isinstance(tests, dict) and tests):
        where = origins.origin("tests") or path
        raise InputError(
            f"{where}: tests should give each test by its name", f"write `{_SUITE.example}`"
        )
    return SuiteFile(
        _existing(path.parent, keys.setup, origins.named("setup")),
        _existing(path.parent, keys.data, origins.named("data")),
        {name: _definition(name, given, origins, path.parent) for name, given in tests.items()},
    )


def _stored_test(definition: Definition, stored_path: Callable[[Path], str]) -> dict[str, object]:
    keys, defaults = definition.keys, TestKeys()
    stored: dict[str, object] = {
        member.name: getattr(keys, member.name)
        for member in fields(keys)
        if getattr(keys, member.name) != getattr(defaults, member.name)
    }
    stored |= {key: dict(getattr(keys, key)) for key in ("set", "config") if key in stored}
    if keys.setup:
        stored["setup"] = [stored_path(definition.path(text)) for text in keys.setup]
    if keys.stdin:
        stored["stdin"] = str(definition.path(keys.stdin).absolute())
    if definition.calls:
        stored["values"] = [list(call.values) for call in definition.calls]
    return stored


def suite_file_text(tests: dict[str, Definition], stored_path: Callable[[Path], str]) -> str:
    """Return a suite file with these tests. `stored_path` says where a test's setup is kept."""
    stored = {name: _stored_test(definition, stored_path) for name, definition in tests.items()}
    return yaml.safe_dump({"tests": stored}, sort_keys=False, allow_unicode=True, width=100)
