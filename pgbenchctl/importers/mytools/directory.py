"""This module reads the rate of each step in a mytools directory."""

import re
from collections import defaultdict
from pathlib import Path

from pgbenchctl.importers.files import read_file
from pgbenchctl.importers.lines import read_lines
from pgbenchctl.importers.mytools.hardware import StepFiles, add_hardware, metrics_cells
from pgbenchctl.importers.mytools.names import FileKind, Step, parse_file_name
from pgbenchctl.model.saved import OF_ALL_CLIENTS, OF_ONE_CLIENT, Fact, Reading, Rounded
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import printable

_NUMBER = re.compile(r"\d{1,18}(\.\d{1,9})?")
_WRITES = ("delete", "insert", "read-write", "update", "write-only")
# One connection can be expected to scan at a rate between these, in rows a second.
_SLOWEST_SCAN, _FASTEST_SCAN = 100_000, 30_000_000


def _published_order(step: Step) -> tuple[int, bool, str]:
    # The scripts sort file names without regard to punctuation, and `pk` follows the step there.
    letters = "".join(filter(str.isalnum, step.name + "pk"))
    return int(step.clients or 0), step.name.startswith(_WRITES), letters


def _scan_unit(kind: FileKind, step: Step, printed: str) -> tuple[float, str]:
    """Return the factor to rows a second, and whether the rate is of one client or of all.

    The scripts have written scans in four units, and do not say which.
    """
    value, clients = float(printed), int(step.clients or 1)
    if kind is FileKind.RATES and "." in printed:
        return 1e6, OF_ALL_CLIENTS
    if kind is FileKind.METRICS and value >= _SLOWEST_SCAN * clients:
        return 1, OF_ALL_CLIENTS
    return 1000, OF_ALL_CLIENTS if value * 1000 > _FASTEST_SCAN else OF_ONE_CLIENT


def _reading(path: Path, step: Step, invalid: str | None = None) -> Reading:
    return Reading(place=printable(path), unit=step.unit, identity=step.identity, invalid=invalid)


def _read_summary(kind: FileKind, path: Path, step: Step) -> list[Reading]:
    """Return a reading for each rate in sb.met.* or sb.r.qps.*."""
    if kind is FileKind.METRICS:
        words = [metrics_cells(path).get("o/s", "")]
    else:
        words = next(read_lines(path), "").split()
    rates = list(filter(_NUMBER.fullmatch, words))
    readings = []
    for column, printed in enumerate(rates, start=1):
        reading = _reading(path, step)
        reading.set_rate(Rounded.parse(printed))
        if step.is_scan:
            factor, whose = _scan_unit(kind, step, printed)
            reading.work = float(printed) * factor
            reading.conditions[Fact.SCAN_RATE] = whose
            reading.identity[Fact.GUESSED_UNIT] = f"{factor:,.0f} rows/s {whose}"
        if not reading.work:
            reading.invalid = "its rate is 0"
        # sb.r.qps.* has a rate for each count of clients, but not the counts.
        if len(rates) > 1:
            reading.identity[Fact.COLUMN] = f"{column} of {len(rates)}"
        readings.append(reading)
    return readings


def _read_step(kind: FileKind, path: Path, step: Step) -> list[Reading]:
    is_output = kind is FileKind.SYSBENCH_OUTPUT
    readings = read_file(path).readings if is_output else _read_summary(kind, path, step)
    return readings or [_reading(path, step, invalid="it is cut off before its rate")]


def read_mytools(path: Path, entries: list[Path]) -> tuple[list[Reading], list[RunWarning]]:
    """Return the steps among the entries in their published order, and warnings about them."""
    steps: dict[Step, StepFiles] = defaultdict(dict)
    for entry in entries:
        if parsed := parse_file_name(entry.name):
            kind, step = parsed
            steps[step].setdefault(kind, entry)
    # These two kinds are for one count of clients. Either one makes the test's sb.r.qps.* needless.
    detailed = (FileKind.SYSBENCH_OUTPUT, FileKind.METRICS)
    detailed_tests = {step.name for step, files in steps.items() if files.keys() & detailed}
    results: list[tuple[Reading, StepFiles]] = []
    for step in sorted(steps, key=_published_order):
        files = steps[step]
        for kind in detailed if step.name in detailed_tests else [FileKind.RATES]:
            if kind in files:
                results += [(reading, files) for reading in _read_step(kind, files[kind], step)]
                break
    folder = printable(path)
    usable = [(reading, files) for reading, files in results if not reading.invalid]
    warnings = add_hardware(folder, usable)
    if any(FileKind.SYSBENCH_OUTPUT not in files for _, files in results):
        message = (
            f"In {folder}, some rates are from sb.r.qps.* or sb.met.*, as sb.o.* is missing. "
            "Those do not say whether a step failed or how large the tables were, and the unit of "
            "a scan is inferred from its figure."
        )
        warnings.append(RunWarning(WarningCode.SUMMARIES_ONLY, message))
    return [reading for reading, _ in results], warnings
