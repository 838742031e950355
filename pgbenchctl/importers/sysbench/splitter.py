"""This module splits sysbench's output, of versions 0.4 to 1.1, into runs and their fields."""

from collections import deque
from dataclasses import dataclass, field

from pgbenchctl.importers.commands import LINES_KEPT, Command
from pgbenchctl.importers.labels import COUNT, DECIMAL, Fields, Labels
from pgbenchctl.importers.sysbench.hooks import HookReader, HookReport, HookReports
from pgbenchctl.model.saved import Tool

_RATE = rf"{COUNT} \( {DECIMAL} per"
_LABELS = Labels(
    banner=r"sysbench\sv?(\d\.\d[\w.-]{0,30}) (?::|\(using)",
    cpus=r"cpus(?<=\d\scpus)()",
    options=r"running the test with following (options)",
    threads=rf"number of threads : {COUNT}",
    warmup=rf"warmup time : {COUNT} s",
    rate=rf"target transaction rate : {COUNT}",
    started=r"threads (started)",
    checkpoint=r"checkpoint (report) :",
    statistics=r"queries (performed) :",
    reads=rf"read : {COUNT}",
    total=rf"total : {COUNT}",
    transactions=rf"transactions : {_RATE}",
    queries=rf"queries : {_RATE}",
    requests=rf"read/write requests : {_RATE}",
    others=rf"other operations : {_RATE}",
    errors=rf"ignored errors : {_RATE}",
    deadlocks=rf"deadlocks : {_RATE}",
    seconds=rf"total time : {DECIMAL} s",
    elapsed=rf"time elapsed : {DECIMAL} s",
    avg=rf"avg : {DECIMAL}(?= ms|\s+max)",
    max=rf"max : {DECIMAL}",
    p95=rf"percentile(?:(?<=95th\spercentile)|(?<=95\spercentile)) : {DECIMAL}",
    p99=rf"percentile(?:(?<=99th\spercentile)|(?<=99\spercentile)) : {DECIMAL}",
    fatal=r"fatal : ([^\n]+)",
    forced=r"forcing (shutdown)\.\.\.",
)
_HEAD = ("banner", "options", "threads", "warmup", "rate", "started")
_FAILURES = ("fatal", "forced")


@dataclass
class SysbenchOutput:
    """A SysbenchOutput is what one call of sysbench printed."""

    command: Command
    # mytools prints the count of CPUs above a run.
    cpus: str | None
    # The head is all that comes before the statistics, including any failure.
    head: Fields = field(default_factory=Fields)
    # This is the final report, never that of a checkpoint.
    report: Fields = field(default_factory=Fields)
    has_checkpoints: bool = False
    hooked: HookReports = field(default_factory=HookReports)

    @property
    def is_run(self) -> bool:
        """Return False for `prepare` and `cleanup`, and for words that pgbench uses too."""
        was_refused = "banner" in self.head and "fatal" in self.head
        began = "options" in self.head or "started" in self.head
        return was_refused or began or self.has_ended or bool(self.hooked.intervals)

    @property
    def has_ended(self) -> bool:
        return "transactions" in self.report or self.hooked.final is not None

    @property
    def hooked_total(self) -> HookReport | None:
        """The figures of the whole run from a hook, unless sysbench printed its own report."""
        return None if "statistics" in self.report else self.hooked.total()

    @property
    def seconds(self) -> float | None:
        if total := self.hooked_total:
            return total.seconds
        return self.report.number("seconds" if "seconds" in self.report else "elapsed")


class SysbenchSplitter:
    """A SysbenchSplitter is fed a file's lines, and collects the output of each call."""

    def __init__(self) -> None:
        self.outputs: list[SysbenchOutput] = []
        self._lines_above: deque[str] = deque(maxlen=LINES_KEPT)
        self._cpus: str | None = None
        self._hooks = HookReader()
        # These are the fields of a checkpoint's report, while one is being read.
        self._checkpoint: Fields | None = None

    def _starts_another_output(self, name: str) -> bool:
        if not self.outputs:
            return True
        last = self.outputs[-1]
        if name in _HEAD:
            return name == "banner" or name in last.head or last.has_ended
        return name in ("statistics", "transactions") and last.has_ended

    def _start_output(self) -> None:
        command = Command(Tool.SYSBENCH, self._lines_above)
        self.outputs.append(SysbenchOutput(command, self._cpus))
        self._checkpoint = None

    def _add_hooked(self, report: HookReport) -> None:
        last = self.outputs[-1] if self.outputs else None
        if not last or last.has_ended or not last.hooked.goes_on_with(report):
            self._start_output()
        self.outputs[-1].hooked.add(report)
        self._lines_above.clear()

    def _add_field(self, name: str, values: tuple[str, ...]) -> None:
        if self._starts_another_output(name):
            self._start_output()
        output = self.outputs[-1]
        if name == "checkpoint":
            self._checkpoint = Fields()
            output.has_checkpoints = True
        elif name in _HEAD:
            output.head.setdefault(name, values)
        elif name in _FAILURES:
            # A failure after the final report is some other program's, or a quote.
            if not output.hooked.final and output.report.keys().isdisjoint(("seconds", "elapsed")):
                output.head.setdefault(name, values)
        else:
            # The second block of statistics after a checkpoint's heading is the final report.
            if name == "statistics" and self._checkpoint and name in self._checkpoint:
                self._checkpoint = None
            fields = output.report if self._checkpoint is None else self._checkpoint
            fields.setdefault(name, values)
        self._lines_above.clear()

    def feed(self, line: str, window: str) -> None:
        for name, values in _LABELS.starting_in(line, window):
            if name != "cpus":
                self._add_field(name, values)
            elif (count := line.split()[-2:][0]).isdecimal():
                self._cpus = count
        for found in self._hooks.feed(line):
            if isinstance(found, HookReport):
                self._add_hooked(found)
            elif self.outputs:
                self.outputs[-1].hooked.marks.add(found)
        self._lines_above.append(line)
