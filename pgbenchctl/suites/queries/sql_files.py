"""This module reads files of queries: one query in each, or several with `-- name:` markers."""

import re
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Origins
from pgbenchctl.psql.masking import ScriptError, mask, with_plain_spaces
from pgbenchctl.suites.queries.definitions import Definition, TestKeys, check_name
from pgbenchctl.textfile import read_text

# Tools that keep queries in this way add marks of their own after the name, such as `:one`.
_MARKER = re.compile(r"^[ \t]*--[ \t]*name[ \t]*:[ \t]*(.*)", re.IGNORECASE | re.MULTILINE)
_MARKS = re.compile(r"(\s+:\w.*|(?<=\w)\([\w, ]*\)|<!|\*!|[!^$#])*\s*$")


def _named_queries(path: Path) -> Iterator[tuple[str, int, str]]:
    """Yield each query's name, its line and its text."""
    try:
        text = with_plain_spaces(read_text(path, plain_spaces=False))
        masked = mask(text)
    except ScriptError as error:
        raise InputError(f"{path}, {error.message}", error.hint) from None
    # The mask has a space in place of a comment's letters, and an x in place of a string's.
    markers = [found for found in _MARKER.finditer(text) if masked[found.end() - 1] == " "]
    starts = [found.start() for found in markers]
    if masked[: min(starts, default=None)].strip() or not markers:
        yield _MARKS.sub("", path.stem).strip() or path.name, 1, text[: min(starts, default=None)]
    line, done = 1, 0
    for found, end in zip(markers, [*starts[1:], len(text)], strict=False):
        line, done = line + text.count("\n", done, found.start()), found.start()
        yield _MARKS.sub("", found[1]), line, text[found.end() : end]


def read_sql_files(paths: list[Path]) -> dict[str, Definition]:
    tests: dict[str, Definition] = {}
    for path in paths:
        for name, line, text in _named_queries(path):
            place = f"{path}, line {line}"
            check_name(name, place)
            if name in tests:
                first = tests[name].origins.origin("sql")
                raise InputError(f"{place}: {name} is also the name at {first}", "rename one")
            keys = TestKeys(sql=[text.strip()], rollback=True)
            tests[name] = Definition(keys, Origins({("sql",): place}), may_lack_values=True)
    return tests
