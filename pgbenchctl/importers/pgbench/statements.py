"""This module reads the table of statement latencies that pgbench -r prints."""

import re

from pgbenchctl.importers.lines import quotable
from pgbenchctl.model.saved import Rounded, StatementReading

_MOST_WRAPPED_LINES = 12
# pgbench does these itself, in no time. A sweep does not list them either.
_INSTANT = re.compile(
    r"\\(set|setrandom|if|elif|else|endif|startpipeline|syncpipeline)\b", re.IGNORECASE
)


class StatementTable:
    """A StatementTable is fed the lines below a table's heading, until the table ends."""

    def __init__(self, heading: str, script: str | None) -> None:
        counts = "".join(r" \d+" for word in ("failures", "retries") if word in heading.lower())
        self._row_pattern = re.compile(r"(\d{1,18}\.\d{3,6})" + counts + r"(?: (.*)|$)")
        self._prefix = f"{script} " if script else ""
        self._texts: list[str] = []
        self._times: list[Rounded] = []
        # These lines continue the last statement, if the table turns out to go on.
        self._undecided: list[str] = []
        self._has_ended = False

    def feed(self, line: str) -> bool:
        """Take the next line, and return whether it is a row."""
        if self._has_ended:
            return False
        if match := self._row_pattern.fullmatch(line):
            self._continue_last_row()
            self._texts.append(match[2] or "")
            self._times.append(Rounded.parse(match[1]))
            return True
        last_is_complete = bool(self._texts) and self._texts[-1].endswith(";")
        self._has_ended = last_is_complete or len(self._undecided) >= _MOST_WRAPPED_LINES
        if not self._has_ended:
            self._undecided.append(line)
            if line.endswith(";"):
                self._continue_last_row()
        return False

    def _continue_last_row(self) -> None:
        if self._texts:
            self._texts[-1] = " ".join([self._texts[-1], *self._undecided])
        self._undecided = []

    def statements(self) -> list[StatementReading]:
        texts = (text.strip("; ") for text in self._texts)
        return [
            StatementReading(f"{self._prefix}#{position} {quotable(text)}", ms)
            for position, (text, ms) in enumerate(zip(texts, self._times, strict=True), start=1)
            if not _INSTANT.match(text)
        ]
