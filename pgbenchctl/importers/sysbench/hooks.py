"""This module reads what the hooks sysbench.report_json and sysbench.report_csv print.

A script may set either for the intervals, for the final report, or for both. The JSON is read
token by token, because other output can stand within it, and each kind of report has its own array.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import fmean

from pgbenchctl.model.saved import Rounded

_NUMBER = r"\d{1,18}(?:\.\d{1,18})?"
_TOKEN = re.compile(rf'"(?P<key>\w+)" ?:|(?P<number>{_NUMBER})(?![\d.eE])|[\w.]+|[{{}}\[\],]')
_JSON_LINE = re.compile(r'[{}]|" ?:|^[\[\], ]+$')
_JSON_KEYS = {"time", "threads", "tps", "total", "reads", "latency", "errors"}
_CSV_COLUMNS = ("time", "threads", "tps", "total", "reads", "writes", "other", "latency", "errors")
_CSV_ROW = re.compile(r"\d{1,9},\d{1,9}(,\d{1,18}\.\d\d){8}")
_DEEPEST = 8


@dataclass(frozen=True)
class HookReport:
    """A HookReport has the rates of one interval, or of the whole run, per second."""

    # This is the time since the run began, in whole seconds.
    seconds: float
    threads: int
    events: Rounded
    queries: Rounded
    reads: float
    errors: float
    # This is the latency at the percentile that --percentile chose.
    latency_ms: Rounded | None = None
    # In JSON, a comma joins this report to the one before.
    continues_array: bool = False


class Mark(Enum):
    """A Mark is something else than a report that the JSON shows."""

    # sysbench ends an array of reports unless it is killed.
    END_OF_ARRAY = auto()
    # An object has a rate, but a hook of the user's own wrote it.
    UNKNOWN_SHAPE = auto()


def _report(values: dict[str, str], continues_array: bool = False) -> HookReport:
    numbers = {name: Rounded.parse(text) for name, text in values.items()}
    return HookReport(
        seconds=numbers["time"].value,
        threads=int(numbers["threads"].value),
        events=numbers["tps"],
        queries=numbers["total"],
        reads=numbers["reads"].value,
        errors=numbers["errors"].value,
        latency_ms=numbers["latency"],
        continues_array=continues_array,
    )


class HookReader:
    """A HookReader is fed a file's lines, and yields each report as it ends."""

    def __init__(self) -> None:
        # Each object that is open has its numbers by their keys, and whether it follows a comma.
        self._open: deque[tuple[dict[str, str], bool]] = deque(maxlen=_DEEPEST)
        self._key: str | None = None
        self._previous_token = ""

    def _close(self) -> Iterator[HookReport | Mark]:
        values, follows_comma = self._open.pop()
        if values.keys() >= _JSON_KEYS:
            yield _report(values, follows_comma)
        elif "tps" in values:
            yield Mark.UNKNOWN_SHAPE
        elif self._open:
            # The rates of queries are in an object of their own.
            self._open[-1][0].update(values)

    def feed(self, line: str) -> Iterator[HookReport | Mark]:
        if _CSV_ROW.fullmatch(line):
            yield _report(dict(zip(_CSV_COLUMNS, line.split(","), strict=False)))
        elif self._key or _JSON_LINE.search(line):
            for token in _TOKEN.finditer(line):
                if token[0] == "{":
                    self._open.append(({}, self._previous_token == ","))
                elif token[0] == "}" and self._open:
                    yield from self._close()
                elif token[0] == "]" and self._previous_token == "}":
                    yield Mark.END_OF_ARRAY
                elif token["number"] and self._key in _JSON_KEYS and self._open:
                    self._open[-1][0][self._key] = token["number"]
                self._key, self._previous_token = token["key"], token[0]


@dataclass
class HookReports:
    """HookReports holds what the hooks printed in one run."""

    intervals: list[HookReport] = field(default_factory=list)
    final: HookReport | None = None
    # These are the marks that came after the last interval.
    marks: set[Mark] = field(default_factory=set)

    def goes_on_with(self, report: HookReport) -> bool:
        """Tell whether the report can be of this run, since the next run's clock starts anew."""
        if not self.intervals:
            return True
        last = self.intervals[-1].seconds
        return report.seconds > last or (report.seconds == last and not report.threads)

    def add(self, report: HookReport) -> None:
        # The final report has no running threads, but the last interval may have none either.
        last = self.intervals[-1].seconds if self.intervals else None
        is_next_interval = report.continues_array and last is not None and report.seconds > last
        if report.threads or is_next_interval:
            self.intervals.append(report)
            self.marks.clear()
        else:
            self.final = report

    def total(self) -> HookReport | None:
        """Return the final report, or else the mean of the intervals if they are all there."""
        if self.final or not (self.intervals and Mark.END_OF_ARRAY in self.marks):
            return self.final
        reports = self.intervals

        def mean(values: list[Rounded]) -> Rounded:
            return Rounded(fmean(own.value for own in values), values[0].resolution)

        # The intervals are equally long. Their percentiles do not add up to one.
        return HookReport(
            seconds=reports[-1].seconds,
            threads=max(report.threads for report in reports),
            events=mean([report.events for report in reports]),
            queries=mean([report.queries for report in reports]),
            reads=fmean(report.reads for report in reports),
            errors=fmean(report.errors for report in reports),
        )
