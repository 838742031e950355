"""This module streams the statements of a server log: stderr, csvlog or jsonlog."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pgbenchctl.model.suite.queries import Protocol

# A longer entry of a log is passed over.
LONGEST_ENTRY = 4 * 2**20
# So many sessions' last statements wait for a duration or an error that may follow.
_MOST_WAITING = 2000
# The server ends a value that it cuts with three dots. A shorter one is taken to have its own.
_SHORTEST_CUT_VALUE = 20
_SEVERITY = r"LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?"
_FURTHER_PART = "DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION"
_STDERR_LINE = re.compile(rf"(?!\t)(.*?)({_SEVERITY}|{_FURTHER_PART}):  (?:[0-9A-Z]{{5}}: )?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:[\d.]+( [-+]\d+)?|\b\d{10}\.\d{3}\b")
# A prefix tells its session by one of these. The last is a bare %p, and so it is tried last.
_SESSIONS = tuple(
    map(
        re.compile,
        (r"\[\d+[\]-]|\bpid=\d+", r"\b[\da-f]{8}\.[\da-f]+\b", r"(?<![\w./(])\d+(?![\w./])"),
    )
)
_CSV_LINE = re.compile(rf'"?\d{{4}}-\d\d-\d\d \d\d:[^,\n]*,.*,"?({_SEVERITY})"?,"?\w{{5}}"?,')
_CSV_COLUMNS = {"session": 5, "severity": 11, "message": 13, "detail": 14}
_MESSAGE = re.compile(
    r"(?:duration: (?P<ms>\d+(?:\.\d+)?) ms(?:  |\s*$))?"
    r"(?:(?P<kind>statement|parse|bind|execute fetch from|execute)(?: (?P<name>[^:\n]*))?: )?"
)
_PARAMETER = re.compile(r"\$(\d+) = (?:NULL|((?:'[^']*')++))")


class _Entry(NamedTuple):
    session: str
    severity: str
    message: str
    detail: str


@dataclass(slots=True)
class LoggedStatement:
    sql: str
    # This has the values of its parameters, or the text of the statement that it executes.
    detail: str
    ms: float | None
    protocol: Protocol
    # This is 0 for a statement's parse, bind or further fetch, which only add to its time.
    executions: int

    def values(self) -> tuple[str | None, ...] | None:
        """Return the values of the parameters, or None if the server may have cut one short."""
        if not self.detail.lower().startswith("parameters: "):
            return ()
        quoted = [text for _, text in _PARAMETER.findall(self.detail)]
        if any(text.endswith("...'") and len(text) > _SHORTEST_CUT_VALUE for text in quoted):
            return None
        return tuple(text[1:-1].replace("''", "'") if text else None for text in quoted)


def _stderr_messages(lines: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the prefix, severity and text of each message. Its further lines start with a tab."""
    prefix, severity, size = "", "", 0
    parts: list[str] = []
    for line in itertools.chain(lines, ["LOG:  "]):
        if line.startswith("\t"):
            size += len(line)
            if size <= LONGEST_ENTRY:
                parts.append(line[1:])
            continue
        if severity and size <= LONGEST_ENTRY:
            yield prefix, severity, "".join(parts).removesuffix("\n")
        found = _STDERR_LINE.match(line)
        prefix, severity = found.groups() if found else ("", "")
        parts, size = [line[found.end() :]] if found else [], len(line)


def _session_in(prefix: str) -> str:
    found = _SESSIONS[0].search(prefix)
    for pattern in _SESSIONS[1:]:
        found = found or pattern.search(_TIME.sub("", prefix))
    return found[0] if found else ""


def _stderr_entries(lines: Iterable[str]) -> Iterator[_Entry]:
    last = None
    for prefix, severity, text in _stderr_messages(lines):
        if last and severity == "DETAIL":
            last = last._replace(detail=text)
        elif severity in ("LOG", "ERROR", "FATAL"):
            if last:
                yield last
            last = _Entry(_session_in(prefix), severity, text, "")
        elif last:
            yield last
            last = None
    if last:
        yield last


def csv_rows(lines: Iterable[str], delimiter: str = ",") -> Iterator[list[str]]:
    """Yield the rows that can be read. A log may be cut anywhere."""
    csv.field_size_limit(LONGEST_ENTRY)
    reader = csv.reader(lines, delimiter=delimiter)
    while True:
        try:
            yield next(reader)
        except csv.Error:
            continue
        except StopIteration:
            return


def _csv_entries(lines: Iterable[str]) -> Iterator[_Entry]:
    # The end of a log may start within an entry.
    for row in csv_rows(itertools.dropwhile(lambda line: not _CSV_LINE.match(line), lines)):
        # The last column is there only if the entry is whole.
        if len(row) > max(_CSV_COLUMNS.values()) + 1:
            yield _Entry(*(row[place] for place in _CSV_COLUMNS.values()))


def _json_entries(lines: Iterable[str]) -> Iterator[_Entry]:
    for line in lines:
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(entry, dict):
            keys = ("session_id", "error_severity", "message", "detail")
            yield _Entry(*(str(entry.get(key, "")) for key in keys))


Reader = Callable[[Iterable[str]], Iterator[_Entry]]


def reader_for(start: str) -> Reader | None:
    """Return the reader of a log that starts with this text, or None if it is no log."""
    for line in start.splitlines():
        if line.startswith("{") and '"error_severity"' in line:
            return _json_entries
        if _CSV_LINE.match(line):
            return _csv_entries
        if _STDERR_LINE.match(line) and not line.lstrip().startswith("--"):
            return _stderr_entries
    return None


def _statement(entry: _Entry, found: re.Match[str]) -> LoggedStatement:
    kind, name = found["kind"], found["name"] or ""
    protocol: Protocol = "simple"
    if kind != "statement":
        protocol = "extended" if name.startswith("<unnamed>") else "prepared"
    ms = float(found["ms"]) if found["ms"] else None
    executions = int(kind in ("statement", "execute"))
    return LoggedStatement(entry.message[found.end() :], entry.detail, ms, protocol, executions)


def logged_statements(reader: Reader, lines: Iterable[str]) -> Iterator[LoggedStatement]:
    """Yield the statements that did not fail, each with its duration if the log has that."""
    # log_statement writes a statement before it runs, and so before its duration or its error.
    waiting: dict[str, LoggedStatement] = {}
    for entry in reader(lines):
        if entry.severity in ("ERROR", "FATAL"):
            waiting.pop(entry.session, None)
        found = _MESSAGE.match(entry.message)
        if entry.severity != "LOG" or not (found and found.end()):
            continue
        if not found["kind"] and found.end() < len(entry.message):
            # This is a plan from auto_explain.
            continue
        if earlier := waiting.pop(entry.session, None):
            # Without its session, a duration could be that of any statement under way.
            if not found["kind"] and entry.session:
                earlier.ms = float(found["ms"])
            yield earlier
        if found["kind"] and found["ms"]:
            yield _statement(entry, found)
        elif found["kind"]:
            waiting[entry.session] = _statement(entry, found)
            if len(waiting) > _MOST_WAITING:
                yield waiting.pop(next(iter(waiting)))
    yield from waiting.values()
