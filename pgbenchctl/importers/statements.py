"""The table of statement latencies that pgbench -r prints."""

import re

from pgbenchctl.importers.lines import quotable
from pgbenchctl.model.saved import Figure, Statement

_MOST_WRAPPED_LINES = 12
_LONGEST_TEXT = 200
# pgbench does these itself, in no time. A sweep does not list them either.
_INSTANT = re.compile(
    r"\\(set|setrandom|if|elif|else|endif|startpipeline|syncpipeline)\b", re.IGNORECASE
)


class StatementTable:
    def __init__(self, heading: str, script: str | None) -> None:
        counts = sum(word in heading.lower() for word in ("failures", "retries"))
        self._row = re.compile(r"(\d{1,18}\.\d{3,6})" + r" \d+" * counts + r"(?: (.*)|$)")
        self._script = f"{script} " if script else ""
        self._rows: list[tuple[str, list[str]]] = []
        # Lines that continue the last statement, if the table turns out to go on.
        self._undecided: list[str] = []
        self._ended = False

    def feed(self, line: str) -> bool:
        """Whether the line was a row."""
        if self._ended:
            return False
        if row := self._row.fullmatch(line):
            self._continue_last()
            self._rows.append((row[1], [row[2] or ""]))
            return True
        finished = self._rows and self._rows[-1][1][-1].endswith(";")
        self._ended = bool(finished) or len(self._undecided) >= _MOST_WRAPPED_LINES
        if not self._ended:
            self._undecided.append(line)
            if line.endswith(";"):
                self._continue_last()
        return False

    def _continue_last(self) -> None:
        if self._rows:
            self._rows[-1][1].extend(self._undecided)
        self._undecided = []

    def statements(self) -> list[Statement]:
        texts = (" ".join(parts).strip("; ") for _, parts in self._rows)
        return [
            Statement(f"{self._script}#{number}", quotable(text, _LONGEST_TEXT), Figure.printed(ms))
            for number, ((ms, _), text) in enumerate(zip(self._rows, texts, strict=True), start=1)
            if not _INSTANT.match(text)
        ]
