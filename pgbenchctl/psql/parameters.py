"""This module finds the parameters of a statement, such as $1, and gives them values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pgbenchctl.psql.masking import mask

PARAMETER = re.compile(r'"[^"]*"|(?<![\w$])\$(\d{1,5})')
# The parameters of these statements are not the client's to fill.
HAS_OWN_PARAMETERS = re.compile(
    r"\bprepare\b|\bgeneric_plan\b|\bcreate\s+(or\s+replace\s+)?(function|procedure)\b",
    re.IGNORECASE,
)
_EXPLAINABLE = re.compile(
    r"[\s(]*(select|with|values|table|insert|update|delete|merge|execute|declare)\b"
    r"|\s*create\s+(\w+\s+){0,2}(table|materialized\s+view)\s[^(]*?(\([^()]*\)\s*){0,2}\bas\b",
    re.IGNORECASE,
)


def literal(value: str | None) -> str:
    """Return a value as SQL. It reads the same whatever standard_conforming_strings is."""
    if value is None:
        return "NULL"
    quoted = "'" + value.replace("'", "''").replace("\\", "\\\\") + "'"
    return f" E{quoted}" if "\\" in value else quoted


@dataclass(frozen=True)
class Template:
    """A Template is a statement, cut at its parameters."""

    # The parameter at each index of `numbers` stands after the part at that index.
    parts: tuple[str, ...]
    numbers: tuple[int, ...]
    # These are the parameters that it uses, in order. A server cannot tell an unused one's type.
    used: tuple[int, ...]
    # In this text the parameters are numbered as they are listed in `used`.
    text: str
    is_explainable: bool

    @property
    def values_needed(self) -> int:
        """A call needs a value for each parameter up to the last that is used."""
        return max(self.used, default=0)

    def filled(self, texts: Sequence[str]) -> str:
        """Return the statement with the first of these texts for $1, and so on."""
        pairs = zip(self.numbers, self.parts[1:], strict=True)
        return self.parts[0] + "".join(texts[number - 1] + part for number, part in pairs)


@lru_cache(maxsize=10_000)
def template_of(text: str) -> Template:
    masked = mask(text)
    found = [one for one in PARAMETER.finditer(masked) if int(one[1] or 0)]
    if HAS_OWN_PARAMETERS.search(masked):
        found = []
    starts, ends = [0, *(one.end() for one in found)], [*(one.start() for one in found), len(text)]
    parts = tuple(text[start:end] for start, end in zip(starts, ends, strict=True))
    numbers = tuple(int(one[1]) for one in found)
    used = tuple(sorted(set(numbers)))
    new_numbers = {number: place + 1 for place, number in enumerate(used)}
    pairs = zip(numbers, parts[1:], strict=True)
    renumbered = parts[0] + "".join(f"${new_numbers[number]}{part}" for number, part in pairs)
    return Template(parts, numbers, used, renumbered, bool(_EXPLAINABLE.match(masked)))
