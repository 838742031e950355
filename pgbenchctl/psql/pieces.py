"""This module splits a setup into statements, psql's commands and COPY's rows, as it streams by."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

# These mark the output of pg_dump and pg_dumpall. The last survives the removal of comments.
DUMP_MARK = re.compile(
    r"-- PostgreSQL database (cluster )?dump"
    r"|SELECT pg_catalog\.set_config\('search_path', '', false\)"
)
_TOKEN = re.compile(
    r"--.*|/\*|\\[;:]?|[;()\"]|(?<![\w$])(?:[Ee]'|\$(?:[^\W\d]\w*)?\$|(?i:begin|case|end)\b)|'"
)
_IN_COMMENT = re.compile(r"/\*|\*/")
_IN_ESCAPED_STRING = re.compile(r"\\.|''?")
_WHOLE_LINE_COMMAND = re.compile(r"\\(?:!|(?i:copy)\s).*")
_COMMAND = re.compile(
    r"""\\[^\s\\]*(?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|`[^`\n]*`|[^\\\n])*(?:\\\\)?"""
)
_COMMAND_NAME = re.compile(r"\\(!|[^\s\\]*)")
_ROUTINE = re.compile(r"\s*create\s+(or\s+replace\s+)?(function|procedure)\b", re.IGNORECASE)
_INLINE_ROWS = re.compile(r"\\?copy\b(?!\s*\().*?\bfrom\s+p?stdin\b", re.IGNORECASE | re.DOTALL)
_PLAIN_STRINGS = re.compile(r"set\s+standard_conforming_strings\W+(?:to\W+)?(\w+)", re.IGNORECASE)
_ROWS_PER_PIECE = 1000
_STEPS_PER_PIECE = 10


class Kind(Enum):
    # This is the space and the comments between statements.
    BLANK = auto()
    SQL = auto()
    COMMAND = auto()
    ROWS = auto()


@dataclass(slots=True)
class Piece:
    """A Piece is a part of a setup. The texts of all pieces add up to the file."""

    kind: Kind
    text: str
    # In SQL this has spaces in place of comments, and quotes in place of strings.
    masked: str
    line: int
    # It is within an \if, so it may never run.
    conditional: bool
    from_dump: bool

    @property
    def command(self) -> str | None:
        """This is the name of a command of psql, without its backslash."""
        found = _COMMAND_NAME.match(self.text) if self.kind is Kind.COMMAND else None
        return found[1] if found else None

    @property
    def arguments(self) -> str:
        return self.text[1 + len(self.command or "") :].removesuffix("\\\\").strip()

    @property
    def uncommented(self) -> str:
        pairs = zip(self.text, self.masked, strict=True)
        return "".join(" " if hidden == " " else letter for letter, hidden in pairs)

    @property
    def has_inline_rows(self) -> bool:
        return bool(_INLINE_ROWS.match(self.masked))

    def line_at(self, offset: int) -> int:
        return self.line + self.text.count("\n", 0, offset)


class EffortSpentError(Exception):
    """The files are longer than the reader has time for."""


@dataclass
class Effort:
    """An Effort limits how much is read. A step is a line or a token, of about a microsecond."""

    steps: float = math.inf

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise EffortSpentError


def decoded(content: bytes) -> str:
    """Return a setup's bytes as text. Those of another encoding survive the way back."""
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class _Splitter:
    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self._from_dump = False
        self._line = 1
        self._open_ifs = 0
        self._backslashes_escape = False
        self._rows_follow = False
        # These two hold the statement so far.
        self._texts: list[str] = []
        self._masks: list[str] = []
        # This is the token that opened the current string, quoted name or comment.
        self._opener: str | None = None
        self._comment_depth = 0
        self._depth = 0
        self._is_routine: bool | None = None

    def _piece(self, kind: Kind, text: str, masked: str) -> Piece:
        self._effort.spend(_STEPS_PER_PIECE)
        if kind is not Kind.ROWS and not self._from_dump:
            search = DUMP_MARK.search if kind is Kind.BLANK else DUMP_MARK.match
            self._from_dump = bool(search(text))
        piece = Piece(kind, text, masked, self._line, self._open_ifs > 0, self._from_dump)
        self._line += text.count("\n")
        self._rows_follow |= piece.has_inline_rows
        return piece

    def _add(self, text: str, filler: str | None = None) -> None:
        self._texts.append(text)
        self._masks.append(filler * len(text) if filler else text)

    def _statement(self) -> Iterator[Piece]:
        text, masked = "".join(self._texts), "".join(self._masks)
        self._texts, self._masks, self._depth, self._is_routine = [], [], 0, None
        start = len(masked) - len(masked.lstrip("\ufeff \t\r\n\f"))
        if start:
            yield self._piece(Kind.BLANK, text[:start], masked[:start])
        if start < len(text):
            if found := _PLAIN_STRINGS.match(text, start):
                self._backslashes_escape = found[1].lower() == "off"
            yield self._piece(Kind.SQL, text[start:], masked[start:])

    def _command(self, text: str) -> Piece:
        piece = self._piece(Kind.COMMAND, text, text)
        change = {"if": 1, "endif": -1}.get(piece.command or "", 0)
        self._open_ifs = max(0, self._open_ifs + change)
        return piece

    def _closing(self, opener: str, line: str, start: int) -> int | None:
        """Return where the string, name or comment ends, if that is on this line."""
        if opener == "/*":
            for found in _IN_COMMENT.finditer(line, start):
                self._effort.spend(1)
                self._comment_depth += 1 if found[0] == "/*" else -1
                if not self._comment_depth:
                    return found.end()
            return None
        if opener in ("E'", "e'") or (opener == "'" and self._backslashes_escape):
            ends = (end.end() for end in _IN_ESCAPED_STRING.finditer(line, start) if end[0] == "'")
            return next(ends, None)
        place = line.find(opener, start)
        return place + len(opener) if place >= 0 else None

    def _add_token(self, token: str) -> None:
        if token.startswith("--"):
            self._add(token, " ")
        elif token == "/*":
            self._opener, self._comment_depth = token, 1
            self._add(token, " ")
        elif token[-1] in "'\"$":
            self._opener = token
            self._add(token, None if token == '"' else "'")
        else:
            # A semicolon ends nothing within parentheses, or a routine's BEGIN ... END.
            if token.isalpha() and self._is_routine is None:
                self._is_routine = bool(_ROUTINE.match("".join(self._masks)))
            if token in "()" or (token.isalpha() and self._is_routine):
                self._depth = max(0, self._depth + (-1 if token.lower() in (")", "end") else 1))
            self._add(token)

    def _split_line(self, line: str) -> Iterator[Piece]:
        done = 0
        while done < len(line):
            self._effort.spend(1)
            if opener := self._opener:
                end = self._closing(opener, line, done)
                self._add(line[done:end], {"/*": " ", '"': None}.get(opener, "'"))
                self._opener, done = (None, end) if end else (opener, len(line))
                continue
            found = _TOKEN.search(line, done)
            self._add(line[done : found.start() if found else None])
            if not found:
                return
            if found[0] == "\\":
                start = found.start()
                found = _WHOLE_LINE_COMMAND.match(line, start) or _COMMAND.match(line, start)
                assert found
                yield from self._statement()
                yield self._command(found[0])
            else:
                self._add_token(found[0])
                if found[0] == ";" and not self._depth:
                    yield from self._statement()
            done = found.end()

    def _rows(self, lines: Iterator[bytes]) -> Iterator[Piece]:
        rows = []
        for row in lines:
            rows.append(row)
            if row.startswith(b"\\.") and row.rstrip() == b"\\.":
                break
            if len(rows) == _ROWS_PER_PIECE:
                self._effort.spend(_ROWS_PER_PIECE // _STEPS_PER_PIECE)
                yield self._piece(Kind.ROWS, decoded(b"".join(rows)), "")
                rows = []
        yield self._piece(Kind.ROWS, decoded(b"".join(rows)), "")
        self._rows_follow = False

    def split(self, lines: Iterator[bytes]) -> Iterator[Piece]:
        for line in lines:
            yield from self._split_line(decoded(line))
            if self._rows_follow:
                yield from self._statement()
                yield from self._rows(lines)
        yield from self._statement()


def pieces(lines: Iterable[bytes], effort: Effort | None = None) -> Iterator[Piece]:
    return _Splitter(effort or Effort()).split(iter(lines))
