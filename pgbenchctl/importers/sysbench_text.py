"""Splits sysbench's output, of versions 0.4 to 1.1, into runs and their fields."""

from collections import deque
from dataclasses import dataclass, field

from pgbenchctl.importers.commands import LINES_KEPT, Command
from pgbenchctl.importers.labels import COUNT, DECIMAL, Fields, Labels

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
    latency=rf"avg : {DECIMAL}(?= ms|\s+max)",
    longest=rf"max : {DECIMAL}",
    p95=rf"percentile(?:(?<=95th\spercentile)|(?<=95\spercentile)) : {DECIMAL}",
    p99=rf"percentile(?:(?<=99th\spercentile)|(?<=99\spercentile)) : {DECIMAL}",
    fatal=r"fatal : ([^\n]+)",
    forced=r"forcing (shutdown)\.\.\.",
)
_HEAD = ("banner", "options", "threads", "warmup", "rate", "started")
_ENDINGS = ("fatal", "forced")


@dataclass
class SysbenchText:
    command: Command
    cpus: str | None
    head: Fields = field(default_factory=dict)
    # Of the final report, never a checkpoint's.
    report: Fields = field(default_factory=dict)
    checkpoints: int = 0

    @property
    def is_run(self) -> bool:
        """Not `prepare` or `cleanup`, or words that pgbench uses too."""
        refused = "banner" in self.head and "fatal" in self.head
        began = bool({"options", "started"} & self.head.keys())
        return refused or began or "transactions" in self.report


class SysbenchSplitter:
    def __init__(self) -> None:
        self.texts: list[SysbenchText] = []
        self._before: deque[str] = deque(maxlen=LINES_KEPT)
        self._cpus: str | None = None
        self._checkpoint: Fields | None = None

    def _opens_another(self, name: str) -> bool:
        if not self.texts:
            return True
        last = self.texts[-1]
        if name in _HEAD:
            return name == "banner" or name in last.head or "transactions" in last.report
        return name in ("statistics", "transactions") and "transactions" in last.report

    def _take(self, name: str, values: tuple[str, ...]) -> None:
        if self._opens_another(name):
            self.texts.append(SysbenchText(Command("sysbench", self._before), self._cpus))
            self._checkpoint = None
        text = self.texts[-1]
        if name == "checkpoint":
            self._checkpoint = {}
            text.checkpoints += 1
        elif name in _HEAD or name in _ENDINGS:
            # After the final report, it is some other program's, or a quote.
            if name in _HEAD or not {"seconds", "elapsed"} & text.report.keys():
                text.head.setdefault(name, values)
        else:
            if name == "statistics" and name in (self._checkpoint or {}):
                self._checkpoint = None
            (text.report if self._checkpoint is None else self._checkpoint).setdefault(name, values)
        self._before.clear()

    def feed(self, line: str, window: str) -> None:
        for name, values in _LABELS.starting_in(line, window):
            if name != "cpus":
                self._take(name, values)
            elif (words := line.split()[-2:])[0].isdecimal():
                self._cpus = words[0]
        self._before.append(line)
