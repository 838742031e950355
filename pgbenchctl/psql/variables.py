"""This module finds the variables that SQL reads and stores, which psql and pgbench do alike."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pgbenchctl.model.errors import suggest
from pgbenchctl.psql.parameters import HAS_OWN_PARAMETERS, PARAMETER, literal

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(r'"[^"]*"|\\:|:+|\barray\s*\[|[\[\]]', re.IGNORECASE)
_REFERENCE = re.compile(rf":(['\"]?)({NAME})\1")
# Within this call, a colon may stand between a key and its value.
_JSON_OBJECT = re.compile(r"\bjson_object(agg)?\s*\(", re.IGNORECASE)
_NAMES_ITS_COLUMNS = re.compile(r"[\s(]*(select|with|insert|update|delete|merge)\b", re.IGNORECASE)
_ALL_COLUMNS = re.compile(r"(\b(select|returning|distinct|all)|[,.])\s*\*|\)\s*\*\s*from\b", re.I)
_WORD = re.compile(rf'"([^"]*)"|(?<![\w:])({NAME})|::({NAME})')
# PostgreSQL gives these names to columns whose expressions are spelled otherwise.
_IMPLIED_COLUMNS = re.compile(
    r"(int|float)\d|bool|(bp|var)char|numeric|[blr]trim|timezone|timestamptz|date_part|column\d+"
)


@dataclass(frozen=True)
class Reference:
    name: str
    offset: int
    # It is written as :'name' or :"name", which only psql knows.
    quoted: bool


def references(text: str, masked: str) -> Iterator[Reference]:
    """Yield the places where a statement's colon can be nothing but a variable."""
    if ":" not in masked or _JSON_OBJECT.search(masked):
        return
    # For each open bracket, this says whether it is a subscript, where a colon makes a slice.
    subscripts: list[bool] = []
    for token in _TOKEN.finditer(masked):
        if token[0].endswith("["):
            subscripts.append(token[0] == "[")
        elif token[0] == "]":
            del subscripts[-1:]
        elif token[0] == ":" and not any(subscripts[-1:]):
            found = _REFERENCE.match(text, token.start())
            if found:
                yield Reference(found[2], found.start(), bool(found[1]))


def uses(text: str, masked: str, names: Container[str]) -> list[re.Match[str]]:
    """Return the places where psql would put the value of one of these variables."""
    colons = (token for token in _TOKEN.finditer(masked) if token[0] == ":")
    found = (_REFERENCE.match(text, colon.start()) for colon in colons)
    return [reference for reference in found if reference and reference[2] in names]


def substituted(text: str, masked: str, values: Mapping[str, str]) -> str:
    """Return a statement with the values in place of :name, :'name' and :"name"."""
    for found in reversed(uses(text, masked, values)):
        value = values[found[2]]
        if found[1]:
            value = literal(value) if found[1] == "'" else '"' + value.replace('"', '""') + '"'
        text = text[: found.start()] + value + text[found.end() :]
    return text


def unbound_parameter(masked: str, bound: int = 0) -> re.Match[str] | None:
    """Return the first $1 or the like that nothing gives a value, if so many are bound."""
    if "$" not in masked or HAS_OWN_PARAMETERS.search(masked):
        return None
    return next((one for one in PARAMETER.finditer(masked) if int(one[1] or 0) > bound), None)


@dataclass
class Variables:
    """Variables has the names that may be set at some point of a script or a setup."""

    names: set[str] = field(default_factory=set)
    # A query whose columns we cannot tell has set variables with these prefixes.
    open_prefixes: set[str] = field(default_factory=set)
    _stored_prefixes: set[str] = field(default_factory=set)

    def store(self, masked_query: str, prefix: str) -> None:
        r"""Add what \gset may store: any word of the query could be the name of a column."""
        if _ALL_COLUMNS.search(masked_query) or not _NAMES_ITS_COLUMNS.match(masked_query):
            self.open_prefixes.add(prefix)
        self._stored_prefixes.add(prefix)
        for quoted, word, cast in _WORD.findall(masked_query):
            self.names.add(prefix + (quoted or (word or cast).lower()))

    def __contains__(self, name: str) -> bool:
        return name in self.names or any(
            name[:length] in self.open_prefixes
            or (name[:length] in self._stored_prefixes and _IMPLIED_COLUMNS.fullmatch(name, length))
            for length in range(min(len(name), 64))
        )


def hint_for_undefined(name: str, known: Iterable[str]) -> str:
    advice = f"set it with \\set before that line, or add --define {name}=VALUE"
    near = suggest(name, sorted(known)[:1000])
    return f"{near} If not, {advice}" if near.endswith("?") else advice
