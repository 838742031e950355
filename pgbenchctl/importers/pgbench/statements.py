"""This module reads the table of statement latencies that pgbench -r prints."""

import re
from dataclasses import dataclass

from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.numbers import Rounded
from pgbenchctl.model.saved import StatementReading

_MOST_WRAPPED_LINES = 12
# pgbench does these itself, in no time. A sweep does not list them either.
_INSTANT = re.compile(
    r"\\(set|setrandom|if|elif|else|endif|startpipeline|syncpipeline)\b", re.IGNORECASE
)


@dataclass
class _Row:
    text: str
    ms: Rounded


class StatementTable:
    """A StatementTable is fed the lines below a table's heading, until the table ends."""

    def __init__(self, heading: str, script: str | None) -> None:
        counts = "".join(r" \d+" for word in ("failures", "retries") if word in heading.lower())
        self._row_pattern = re.compile(r"(\d{1,18}\.\d{3,6})" + counts + r"(?: (.*)|$)")
        self._prefix = f"{script} " if script else ""
        self._rows: list[_Row] = []
        # These lines continue the last statement, if the table turns out to go on.
        self._undecided: list[str] = []
        self._has_ended = False

    def feed(self, line: str) -> bool:
        """Take the next line, and return whether it is a row."""
        if self._has_ended:
            return False
        if match := self._row_pattern.fullmatch(line):
            self._continue_last_row()
            self._rows.append(_Row(match[2] or "", Rounded.parse(match[1])))
            return True
        last_is_complete = bool(self._rows) and self._rows[-1].text.endswith(";")
        self._has_ended = last_is_complete or len(self._undecided) >= _MOST_WRAPPED_LINES
        if not self._has_ended:
            self._undecided.append(line)
            if line.endswith(";"):
                self._continue_last_row()
        return False

    def _continue_last_row(self) -> None:
        if self._rows:
            self._rows[-1].text = " ".join([self._rows[-1].text, *self._undecided])
        self._undecided = []

    def statements(self) -> list[StatementReading]:
        return [
            StatementReading(
                label=f"{self._prefix}#{position} {quotable(text)}",
                work=1000,
                seconds=row.ms.value,
                resolution_seconds=row.ms.resolution,
            )
            for position, row in enumerate(self._rows, start=1)
            if not _INSTANT.match(text := row.text.strip("; "))
        ]
