"""This module reads the statements and commands of a setup that are about a whole database."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from pgbenchctl.psql.pieces import Piece

NAME = r'(?::?"(?:[^"]|"")*"|:?[\w$]+)'
_FLAGS = re.IGNORECASE | re.DOTALL
CREATION = re.compile(rf"create\s+database\s+(?P<database>{NAME})", _FLAGS)
_SETTING = re.compile(
    rf"alter\s+(?=system|database|role|user)(?:system\s+|(?:role|user)\s+(?P<role>{NAME})\s+)?"
    rf"(?:(?:in\s+)?database\s+(?P<database>{NAME})\s+)?(?P<verb>set|reset)\s+(?!tablespace\b)",
    _FLAGS,
)
# These make, drop or describe a database, and do nothing to what is in it.
ABOUT_A_DATABASE = re.compile(
    rf"(?:(?:create|alter|drop)|(?:comment|security\s+label|grant|revoke)\b[^;]*?\bon)"
    rf"\s+database\s+(?:if\s+exists\s+)?(?!(?:is|to|from)\b)(?P<database>{NAME})",
    _FLAGS,
)
_TOKEN = re.compile(
    r"""[Ee]'(?:[^'\\]|\\.|'')*'|:?'(?:[^']|'')*'|:?"(?:[^"]|"")*"|\$(\w*)\$.*?\$\1\$"""
    r"|[-+:]?[\w.$]+(?:(?<=\d[Ee])[-+]\d+)?|[,=]",
    re.DOTALL,
)
_ARGUMENT = re.compile(r"""(?:'(?:[^'\\]|\\.)*'|"[^"]*"|[^\s'"])+""")
_CONNECTION_KEY = re.compile(r"(\w+)\s*=\s*('(?:[^'\\]|\\.)*'|\S*)")
_SERVER_KEYS = ("host", "hostaddr", "port", "service")
# In \connect, each of these keeps the session's own value.
_THE_SAME = ("", "-", ":DBNAME", ":HOST", ":PORT")
_OTHER_SPELLINGS = {"time zone": "timezone", "schema": "search_path", "xml option": "xmloption"}
# The items of these lists are quoted like names.
_LISTS_OF_NAMES = re.compile(r"search_path|\w+_preload_libraries|temp_tablespaces")


def value_of(token: str) -> str:
    """Return what a name or a string stands for. A variable of psql reads as :name."""
    if token.startswith(":"):
        return ":" + token[1:].strip("'\"")
    if token[:2] in ("E'", "e'"):
        return re.sub(r"\\(.)|'(')", r"\1\2", token[2:-1])
    if token[0] in "'\"":
        return token[1:-1].replace(token[0] * 2, token[0])
    found = re.fullmatch(r"(\$\w*\$)(.*)\1", token, re.DOTALL)
    return found[2] if found else token.lower()


def _tokens(text: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(text)]


def creation_options(piece: Piece, start: int) -> dict[str, str]:
    """Return the options of CREATE DATABASE, which begin at this offset."""
    words = [word for word in _tokens(piece.uncommented[start:]) if word != "="]
    words = [word for word in words if word.lower() not in ("with", "connection")]
    pairs = zip(words[::2], words[1::2], strict=False)
    return {name.lower(): value_of(value) for name, value in pairs if value.lower() != "default"}


@dataclass(frozen=True)
class Alteration:
    """An Alteration sets or resets a setting of the server, a database or a role."""

    # With neither a database nor a role, it is ALTER SYSTEM.
    database: str | None
    role: str | None
    # RESET ALL has the name `all`.
    name: str
    resets: bool
    # This is as postgresql.conf would have it, or None if only running the setup would tell.
    value: str | None
    # The statement's SET or RESET is at this offset.
    start: int


def _setting_value(name: str, tokens: list[str]) -> str | None:
    if not tokens or any(token[0] == ":" or token.lower() == "from" for token in tokens):
        return None
    items = [value_of(token) for token in tokens if token != ","]
    if _LISTS_OF_NAMES.fullmatch(name):
        items = [
            item if re.fullmatch(r"[a-z_][a-z0-9_]*", item) else '"' + item.replace('"', '""') + '"'
            for item in items
        ]
    return ", ".join(items)


def alteration(piece: Piece) -> Alteration | None:
    found = _SETTING.match(piece.masked)
    tokens = _tokens(piece.uncommented[found.end() :]) if found else []
    if not found or not tokens:
        return None
    if " ".join(tokens[:2]).lower() in _OTHER_SPELLINGS:
        tokens[:2] = [" ".join(tokens[:2])]
    ends = (index for index, word in enumerate(tokens) if word.lower() in ("to", "=", "from"))
    end = next(ends, 1)
    name = "".join(map(value_of, tokens[:end])).lower()
    name = _OTHER_SPELLINGS.get(name, name)
    values = [token for token in tokens[end:] if token.lower() not in ("to", "=")]
    return Alteration(
        database=value_of(found["database"]) if found["database"] else None,
        role=value_of(found["role"]) if found["role"] else None,
        name=name,
        resets=found["verb"].lower() == "reset" or [*map(str.lower, values)] == ["default"],
        value=_setting_value(name, values),
        start=found.start("verb"),
    )


def arguments(piece: Piece) -> list[str]:
    """Return the arguments of a command of psql, without their quotes."""
    words = _ARGUMENT.findall(piece.arguments.rstrip("; "))
    return [value_of(word) if word[0] in "'\":" else word for word in words]


@dataclass(frozen=True)
class Connection:
    # None stands for the database of the session so far.
    database: str | None
    names_a_server: bool


def connection(piece: Piece) -> Connection:
    r"""Return where a \connect leads."""
    words = [word for word in arguments(piece) if not word.startswith("-reuse-previous")]
    target = words[0] if words else "-"
    if re.match(r"postgres(ql)?://", target):
        address, _, query = target.partition("?")
        server, _, database = address.partition("//")[2].partition("/")
        keys = dict(pair.partition("=")[::2] for pair in query.split("&"))
        keys = {"host": server.rpartition("@")[2], "dbname": unquote(database)} | keys
    elif "=" in target:
        keys = {
            key: re.sub(r"\\(.)|^'|'$", r"\1", value)
            for key, value in _CONNECTION_KEY.findall(target)
        }
    else:
        keys = dict(zip(("dbname", "user", "host", "port"), words, strict=False))
    given = {key: value for key, value in keys.items() if value not in _THE_SAME}
    return Connection(given.get("dbname"), bool(given.keys() & _SERVER_KEYS))
