"""Splits pgbench's output, of versions 9 to 19, into runs and their fields."""

import re
from collections import deque
from dataclasses import dataclass, field

from pgbenchctl.importers.commands import LINES_KEPT, Command
from pgbenchctl.importers.labels import COUNT, DECIMAL, Fields, Labels
from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.statements import StatementTable

_VERSION = r"(\d[\w.]{0,20})"
_SCRIPT = r"(<builtin[^>]*>|[^\n]+)"
_LABELS = Labels(
    banner=rf"pgbench \({_VERSION}(?: \([^()]*\))?(?:, server {_VERSION})?",
    script=rf"transaction type : (?!\s|scaling factor){_SCRIPT}",
    scale=rf"scaling factor : {COUNT}",
    partitions=rf"partitions : {COUNT}",
    protocol=r"query mode : (simple|extended|prepared)",
    clients=rf"number of clients : {COUNT}",
    threads=rf"number of threads : {COUNT}",
    tries=rf"maximum number of tries : {COUNT}",
    duration=rf"duration : {COUNT} s",
    per_client=rf"number of transactions per client : {COUNT}",
    processed=rf"number of transactions actually processed : {COUNT}(?: / {COUNT})?",
    failed=rf"number of failed transactions : {COUNT}",
    skipped=rf"number of transactions skipped : {COUNT}",
    retries=rf"total number of retries : {COUNT}",
    latency_limit=rf"above the {DECIMAL} ms latency limit",
    latency=rf"latency average [=:] {DECIMAL} ms",
    stddev=rf"latency stddev [=:] {DECIMAL} ms",
    lag=r"rate limit schedule (lag)",
    connecting=rf"initial connection time = {DECIMAL} ms",
    tps=rf"tps = {DECIMAL} \( (?:without|excluding)",
    tps_with_connecting=rf"tps = {DECIMAL} \( including connections",
    tps_reconnecting=rf"tps = {DECIMAL} \( including reconnection",
    part=rf"sql script \d+ : {_SCRIPT}",
    weight=rf"weight [:=] {COUNT}",
    table=r"statement latencies in milliseconds([^:]*):",
    aborted=r"client \d+ (?:script \d+ )?(aborted[^\n]*)",
    incomplete=r"run was (aborted)",
    error=r"pgbench : (?:error|fatal) : ([^\n]+)",
)
_OPENING = {"banner", "script", "scale", "protocol", "clients"}
_ERRORS = {"aborted", "incomplete"}
BESIDE_AN_ABORT = "beside_an_abort"
_RATES = {"tps", "tps_reconnecting"}
# A summary repeats these for each of several scripts.
_ALSO_BY_SCRIPT = {"processed", "failed", "skipped", "retries", "latency", "stddev"}


@dataclass
class PgbenchText:
    command: Command
    fields: Fields = field(default_factory=dict)
    # The name and weight of each of several scripts.
    parts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[StatementTable] = field(default_factory=list)

    @property
    def has_rate(self) -> bool:
        return bool(_RATES & self.fields.keys())

    @property
    def is_run(self) -> bool:
        """Not just what went to standard error, or words that sysbench uses too."""
        return self.has_rate or bool({*_OPENING, "processed"} & self.fields.keys())


def script_name(printed: str) -> str:
    """As a sweep names it: a built-in script by its option, and a file without its folder."""
    text = " ".join(printed.lower().split())
    for pattern, name in (
        (r"tpc- ?b \(sort of\)", "tpcb-like"),
        ("select only", "select-only"),
        ("simple update|update only pgbench_accounts", "simple-update"),
    ):
        if re.fullmatch(rf"(<builtin: )?({pattern})>?", text):
            return name
    return quotable(re.split(r"[/\\]", printed)[-1])


class PgbenchSplitter:
    def __init__(self) -> None:
        self._texts: list[PgbenchText] = []
        self._before: deque[str] = deque(maxlen=LINES_KEPT)

    def _opens_another(self, name: str) -> bool:
        if not self._texts:
            return True
        last = self._texts[-1]
        if name in ("part", "weight", "table", "incomplete"):
            return False
        if name in _ALSO_BY_SCRIPT and last.parts:
            return False
        if name in ("aborted", "error"):
            return "processed" in last.fields and name == "aborted"
        ended = last.has_rate or (name in _OPENING and "processed" in last.fields)
        return ended or name in last.fields or (name == "banner" and last.is_run)

    def _blame_previous(self) -> bool:
        """Standard error that was put after a summary belongs to that summary."""
        last = self._texts[-1]
        if len(self._texts) < 2 or last.is_run or last.command:
            return False
        for name in _ERRORS & last.fields.keys():
            self._texts[-2].fields.setdefault(name, last.fields[name])
        return True

    def _begin_after_errors(self, name: str) -> None:
        """A run's errors come before its summary, but never before its banner."""
        unsuspected = len(self._texts) > 1 and "aborted" not in self._texts[-2].fields
        handed_back = name == "banner" and self._blame_previous()
        last = self._texts.pop()
        errors = {} if handed_back else {n: last.fields[n] for n in _ERRORS & last.fields.keys()}
        # Standard error that was kept apart may have been put before its run, or after.
        if handed_back and unsuspected and "aborted" in last.fields:
            errors[BESIDE_AN_ABORT] = self._texts[-1].fields[BESIDE_AN_ABORT] = ()
        self._texts.append(PgbenchText(Command("pgbench", self._before) or last.command, errors))

    def _take(self, name: str, values: tuple[str, ...]) -> None:
        if name in _OPENING and self._texts and not self._texts[-1].is_run:
            self._begin_after_errors(name)
        elif self._opens_another(name):
            self._texts.append(PgbenchText(Command("pgbench", self._before)))
        text = self._texts[-1]
        if name == "part":
            text.parts.append((script_name(values[0]), "1"))
        elif name == "weight" and text.parts:
            text.parts[-1] = text.parts[-1][0], values[0]
        elif name == "table":
            text.tables.append(StatementTable(values[0], text.parts[-1][0] if text.parts else None))
        else:
            text.fields.setdefault(name, values)
        self._before.clear()

    def feed(self, line: str, window: str) -> None:
        tables = self._texts[-1].tables if self._texts else []
        if tables and tables[-1].feed(line):
            return
        found = list(_LABELS.starting_in(line, window))
        for name, values in found:
            self._take(name, values)
        if not found and not line.startswith("progress"):
            self._before.append(line)

    def finish(self) -> list[PgbenchText]:
        if self._texts:
            self._blame_previous()
        return self._texts
