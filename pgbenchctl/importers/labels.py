"""Finds fields by their labels, wherever a mail program has broken the line."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

# Both end at a boundary, so that part of a number in another notation is never taken.
COUNT = r"(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?![\d,]|\.\d)"
DECIMAL = r"(\d{1,18}(?:\.\d{1,18})?)(?![\d,]|\.\d)"
_LINES_OF_A_FIELD = 4
Fields = dict[str, tuple[str, ...]]


def windows(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line, and the same with the lines that may be its continuation."""
    ahead: deque[str] = deque(maxlen=_LINES_OF_A_FIELD)
    for line in chain(lines, [""] * (_LINES_OF_A_FIELD - 1)):
        ahead.append(line)
        if len(ahead) == _LINES_OF_A_FIELD:
            yield ahead[0], "\n".join(ahead)


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("(?<![a-z])" + pattern.replace(" ", r"\s*"), re.IGNORECASE)


class Labels:
    """A pattern starts with a plain word, and a space in it is any spacing or line break."""

    def __init__(self, **patterns: str) -> None:
        self._patterns = [
            (name, re.split(r"[^a-z]", text)[0], _compiled(text)) for name, text in patterns.items()
        ]

    def starting_in(self, line: str, window: str) -> Iterator[tuple[str, tuple[str, ...]]]:
        lowered = line.lower()
        for name, first_word, pattern in self._patterns:
            found = pattern.search(window) if first_word in lowered else None
            if found and found.start() < len(line):
                yield name, found.groups("")


def field(fields: Fields, name: str, index: int = 0) -> str | None:
    return fields[name][index] or None if name in fields else None


def count(fields: Fields, name: str, index: int = 0) -> int | None:
    text = field(fields, name, index)
    return int(text.replace(",", "")) if text else None


def counted_text(fields: Fields, name: str, suffix: str = "") -> str | None:
    number = count(fields, name)
    return None if number is None else f"{number}{suffix}"
