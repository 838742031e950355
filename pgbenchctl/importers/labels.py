"""This module finds fields by their labels, wherever a mail program has broken the line."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

# Both end at a boundary, so that part of a number in another notation is never taken.
COUNT = r"(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?![\d,]|\.\d)"
DECIMAL = r"(\d{1,18}(?:\.\d{1,18})?)(?![\d,]|\.\d)"
_LINES_OF_A_FIELD = 4
# A run that took less than this share of the time that it was given was aborted.
LEAST_OF_DURATION = 0.9


class Fields(dict[str, tuple[str, ...]]):
    """Fields holds, by the name of each label that was seen, the groups of its pattern."""

    def text(self, name: str, group: int = 0) -> str | None:
        if name not in self:
            return None
        return self[name][group] or None

    def decimal(self, name: str) -> float:
        """Return the field's number, or 0 if it is missing."""
        return self.number(name) or 0

    def number(self, name: str, group: int = 0) -> float | None:
        text = self.text(name, group)
        return float(text) if text else None

    def count(self, name: str, group: int = 0) -> int | None:
        text = self.text(name, group)
        return int(text.replace(",", "")) if text else None

    def count_text(self, name: str, unit: str = "") -> str | None:
        """Return the field's count without separators, followed by the unit."""
        count = self.count(name)
        return None if count is None else f"{count}{unit}"


def windows(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each line, and its window: the line with those that may be its continuation."""
    window: deque[str] = deque(maxlen=_LINES_OF_A_FIELD)
    for line in chain(lines, [""] * (_LINES_OF_A_FIELD - 1)):
        window.append(line)
        if len(window) == _LINES_OF_A_FIELD:
            yield window[0], "\n".join(window)


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile("(?<![a-z])" + pattern.replace(" ", r"\s*"), re.IGNORECASE)


class Labels:
    """Labels holds a named pattern for each field that a tool prints.

    A pattern must start with a plain word. A space in it matches any spacing or line break.
    """

    def __init__(self, **patterns: str) -> None:
        self._patterns = [
            (name, re.split(r"[^a-z]", text)[0], _compile(text)) for name, text in patterns.items()
        ]

    def starting_in(self, line: str, window: str) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield the name and the groups of each field whose label starts in the line."""
        lowered = line.lower()
        for name, first_word, pattern in self._patterns:
            match = pattern.search(window) if first_word in lowered else None
            if match and match.start() < len(line):
                yield name, match.groups("")
