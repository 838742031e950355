"""This module splits pgbench's output, of versions 9 to 19, into runs and their fields."""

import re
from collections import deque
from dataclasses import dataclass, field

from pgbenchctl.importers.commands import LINES_KEPT, Command
from pgbenchctl.importers.labels import COUNT, DECIMAL, Fields, Labels
from pgbenchctl.importers.lines import quotable
from pgbenchctl.importers.pgbench.statements import StatementTable
from pgbenchctl.model.saved import Tool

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
    other=rf"number of other failures : {COUNT}",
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
    weighted_script=rf"sql script \d+ : {_SCRIPT}",
    weight=rf"weight [:=] {COUNT}",
    table=r"statement latencies in milliseconds([^:]*):",
    aborted=r"client \d+ (?:script \d+ )?(aborted[^\n]*)",
    incomplete=r"run was (aborted)",
    error=r"pgbench : (?:error|fatal) : ([^\n]+)",
)
_OPENING = {"banner", "script", "scale", "protocol", "clients"}
_ABORTS = {"aborted", "incomplete"}
# A summary repeats these for each of several scripts.
_REPEATED_BY_SCRIPT = {"processed", "failed", "other", "skipped", "retries", "latency", "stddev"}
# A sweep names a built-in script by its option. The patterns cover each version's title for it.
_BUILT_IN_SCRIPTS = {
    "tpcb-like": r"tpc- ?b \(sort of\)",
    "select-only": "select only",
    "simple-update": "simple update|update only pgbench_accounts",
}


@dataclass
class WeightedScript:
    name: str
    weight: str = "1"


@dataclass
class PgbenchOutput:
    """A PgbenchOutput is what one call of pgbench printed."""

    command: Command
    fields: Fields = field(default_factory=Fields)
    # This is empty unless the run had several scripts.
    scripts: list[WeightedScript] = field(default_factory=list)
    tables: list[StatementTable] = field(default_factory=list)
    # An abort was reported between this run and its neighbour, and could be of either.
    is_beside_an_abort: bool = False

    @property
    def has_rate(self) -> bool:
        return "tps" in self.fields or "tps_reconnecting" in self.fields

    @property
    def is_run(self) -> bool:
        """Return False for standard error alone, and for words that sysbench uses too."""
        return self.has_rate or "processed" in self.fields or not _OPENING.isdisjoint(self.fields)

    @property
    def aborts(self) -> Fields:
        return Fields({name: self.fields[name] for name in _ABORTS & self.fields.keys()})


def script_name(printed: str) -> str:
    """Return the name that a sweep would give the script. A file's name has no folder."""
    title = " ".join(printed.lower().split())
    for name, pattern in _BUILT_IN_SCRIPTS.items():
        if re.fullmatch(rf"(<builtin: )?({pattern})>?", title):
            return name
    return quotable(re.split(r"[/\\]", printed)[-1])


class PgbenchSplitter:
    """A PgbenchSplitter is fed a file's lines, and collects the output of each call."""

    def __init__(self) -> None:
        self.outputs: list[PgbenchOutput] = []
        self._lines_above: deque[str] = deque(maxlen=LINES_KEPT)

    def _starts_another_output(self, name: str) -> bool:
        if not self.outputs:
            return True
        last = self.outputs[-1]
        if name in ("weighted_script", "weight", "table", "incomplete", "error"):
            return False
        if name in _REPEATED_BY_SCRIPT and last.scripts:
            return False
        if name == "aborted":
            return "processed" in last.fields
        has_ended = last.has_rate or (name in _OPENING and "processed" in last.fields)
        return has_ended or name in last.fields or (name == "banner" and last.is_run)

    def _ends_with_stray_errors(self) -> bool:
        """Return whether the last output is only standard error that was put after a summary."""
        return (
            len(self.outputs) > 1 and not self.outputs[-1].is_run and not self.outputs[-1].command
        )

    def _start_run_after_errors(self, first_field: str) -> None:
        """Start a run in place of the last output, which holds only errors."""
        # A run's errors come before its summary, but never before its banner.
        belong_to_previous = first_field == "banner" and self._ends_with_stray_errors()
        errors = self.outputs.pop()
        run = PgbenchOutput(Command(Tool.PGBENCH, self._lines_above) or errors.command)
        if belong_to_previous:
            previous = self.outputs[-1]
            # Standard error that was kept apart may have been put before its run, or after.
            if "aborted" in errors.fields and "aborted" not in previous.fields:
                previous.is_beside_an_abort = run.is_beside_an_abort = True
            previous.fields = Fields(errors.aborts | previous.fields)
        else:
            run.fields = errors.aborts
        self.outputs.append(run)

    def _add_field(self, name: str, values: tuple[str, ...]) -> None:
        if name in _OPENING and self.outputs and not self.outputs[-1].is_run:
            self._start_run_after_errors(name)
        elif self._starts_another_output(name):
            self.outputs.append(PgbenchOutput(Command(Tool.PGBENCH, self._lines_above)))
        output = self.outputs[-1]
        if name == "weighted_script":
            output.scripts.append(WeightedScript(script_name(values[0])))
        elif name == "weight" and output.scripts:
            output.scripts[-1].weight = values[0]
        elif name == "table":
            script = output.scripts[-1].name if output.scripts else None
            output.tables.append(StatementTable(values[0], script))
        else:
            output.fields.setdefault(name, values)
        self._lines_above.clear()

    def feed(self, line: str, window: str) -> None:
        tables = self.outputs[-1].tables if self.outputs else []
        if tables and tables[-1].feed(line):
            return
        fields = list(_LABELS.starting_in(line, window))
        for name, values in fields:
            self._add_field(name, values)
        if not fields and not line.startswith("progress"):
            self._lines_above.append(line)

    def finish(self) -> None:
        """Give the errors at the end of the file to the run above them."""
        if self._ends_with_stray_errors():
            run, errors = self.outputs[-2:]
            run.fields = Fields(errors.aborts | run.fields)
