"""This module reads settings from a list of ALTER SYSTEM statements, as tuning tools write it."""

import re
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.parsing.pgconf import MOST_LINES, NAME, Setting, unquote

_SIGN = re.compile(
    rf"^[ \t]*(alter\s+(system|database|role|user)\s|set[ \t]+{NAME}\s*(=|to\s))"
    r"|^[^#'\n]*?(;|\*/)[ \t]*alter\s+system\s",
    re.IGNORECASE | re.MULTILINE,
)
# Tuning tools write # before their remarks even in SQL. A backslash starts a command of psql's.
_TOKEN = re.compile(
    r"""(?P<skipped>\s+|(?:--|\#|\\)[^\n]*|/\*.*?(?:\*/|\Z))
    |[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$\$.*?\$\$|[+-]?[\w.]+|.""",
    re.VERBOSE | re.DOTALL,
)
# These statements often follow such a list, and change no setting.
_PASSED_OVER = re.compile(r"show |select .*\bpg_(reload_conf|settings|file_settings)\b")


def is_sql(text: str) -> bool:
    return bool(_SIGN.search(text))


def _statements(text: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the tokens of each statement."""
    tokens: list[str] = []
    line, origin = 1, ""
    for count, found in enumerate(_TOKEN.finditer(f"{text}\n")):
        if count > 4 * MOST_LINES:
            raise InputError(f"{path} is too long for a config")
        token = found[0]
        # A list that lacks its semicolons is still clear.
        if tokens and token.lower() in (";", "alter", "select"):
            yield origin, tokens
            tokens = []
        if not found["skipped"] and token != ";":
            origin = origin if tokens else f"{path}, line {line}"
            tokens.append(token)
        line += token.count("\n")
    if tokens:
        yield origin, tokens


def _item(token: str) -> str | None:
    """Return what a word, a number or a quoted text stands for, or None for any other token."""
    if token[:2].lower() == "e'":
        return unquote(token[1:])
    if token.startswith("$$"):
        return token[2:-2]
    if len(token) > 1 and token[0] in "'\"":
        return token[1:-1].replace(token[0] * 2, token[0])
    # SQL folds a bare word to lower case, but a unit such as MB must keep its own.
    if re.fullmatch(r"[+-]?[\d.]\w*(\.\w*)?", token):
        return token
    return token.lower() if re.fullmatch(NAME, token) else None


def _value(tokens: list[str]) -> str | None:
    """Return the value that one item, or several with commas between them, stand for."""
    items = [item for token in tokens[::2] if (item := _item(token)) is not None]
    commas = tokens[1::2]
    return ", ".join(items) if len(items) == len(commas) + 1 and set(commas) <= {","} else None


def _apply(settings: dict[str, Setting], tokens: list[str], origin: str) -> None:
    if [token.lower() for token in tokens[:2]] == ["alter", "system"]:
        tokens = tokens[2:]
    match [token.lower().strip('"') for token in tokens]:
        case ["reset", "all"]:
            settings.clear()
        case ["reset", name] | ["set", name, "=" | "to", "default"]:
            settings.pop(name, None)
        case ["set", name, "=" | "to", *_] if re.fullmatch(NAME, name):
            value = _value(tokens[3:])
            if value is None:
                # Only the name is quoted back: the value may be a password.
                raise InputError(
                    f"{origin}: cannot read the value of {name}",
                    "put straight single quotes around it, and a semicolon after it",
                )
            settings[name] = Setting(value, origin)
        case words if not _PASSED_OVER.match(" ".join(words)):
            raise InputError(
                f"{origin}: this statement is no ALTER SYSTEM SET or RESET",
                "write ALTER SYSTEM SET name = 'value'; SQL that loads data is --setup",
            )


def read_statements(text: str, path: Path) -> dict[str, Setting]:
    """Return what the statements would leave in an empty postgresql.auto.conf."""
    settings: dict[str, Setting] = {}
    for origin, tokens in _statements(text, path):
        _apply(settings, tokens, origin)
    return settings
