"""A directory of results from Mark Callaghan's mytools scripts."""

import re
from collections import defaultdict
from pathlib import Path

from pgbenchctl.importers.files import read_file
from pgbenchctl.importers.lines import printable, read_lines
from pgbenchctl.importers.mytools_hardware import Files, add_hardware, met_cells
from pgbenchctl.importers.sysbench import Step, step_of
from pgbenchctl.model import saved
from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import Figure, Reading, SavedArm
from pgbenchctl.model.warning import RunWarning

_DIRECTORY = re.compile(r"x\.pg(9\d|\d\d)(\d*)([^_.]*)_([^.]+)\.(.+)\.pk[01]", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,18}(\.\d{1,9})?")
_WRITES = ("delete", "insert", "read-write", "update", "write-only")
# In rows a second, what one connection can be expected to scan.
_SLOWEST_SCAN, _FASTEST_SCAN = 100_000, 30_000_000


def is_mytools(entries: list[Path]) -> bool:
    return any(step_of(entry.name) for entry in entries)


def arm_of(name: str) -> Arm:
    """Versions have no dot there: pg177 is 17.7, and pg9624 is 9.6.24."""
    if not (found := _DIRECTORY.fullmatch(name)):
        return Arm(name, None, None, build_name=None)
    major = ".".join(found[1]) if found[1].startswith("9") else found[1]
    version = ".".join(filter(None, [major, found[2]])) + found[3]
    return Arm(name, version, found[5], version=version, build_name=found[4])


def _published_order(step: Step) -> tuple[object, ...]:
    letters = "".join(filter(str.isalnum, step.name + "pk"))
    return int(step.clients or 0), step.name.startswith(_WRITES), letters


def _scan_unit(path: Path, step: Step, printed: str) -> tuple[float, str]:
    """The scripts have written scans in four units, and do not say which."""
    value, clients = float(printed), int(step.clients or 1)
    if not path.name.lower().startswith("sb.met"):
        if "." in printed:
            return 1e6, saved.OF_ALL_CLIENTS
    elif value >= _SLOWEST_SCAN * clients:
        return 1, saved.OF_ALL_CLIENTS
    return 1000, saved.OF_ALL_CLIENTS if value * 1000 > _FASTEST_SCAN else saved.OF_ONE_CLIENT


def _summarised(path: Path, step: Step, printed: str) -> Reading:
    """A rate without the output behind it."""
    rate = Figure.printed(printed)
    found = Reading(printable(path), "rows/s" if step.is_scan else "queries/s", step.identity)
    if step.is_scan:
        factor, whose = _scan_unit(path, step, printed)
        rate, found.conditions[saved.SCAN_RATE] = rate.times(factor), whose
        found.identity[saved.GUESSED_UNIT] = f"{factor:,.0f} rows/s {whose}"
    found.rate = rate
    found.problem = None if rate.value else "its rate is 0"
    return found


def _unusable(path: Path, step: Step) -> Reading:
    unit = "rows/s" if step.is_scan else "queries/s"
    return Reading(printable(path), unit, step.identity, problem="it is cut off before its rate")


def _of_step(step: Step, files: Files) -> list[Reading]:
    if "o" in files:
        return read_file(files["o"]).readings or [_unusable(files["o"], step)]
    if "met" not in files:
        return []
    printed = met_cells(files["met"]).get("o/s", "")
    if not _NUMBER.fullmatch(printed):
        return [_unusable(files["met"], step)]
    return [_summarised(files["met"], step, printed)]


def _of_rates(step: Step, path: Path) -> list[Reading]:
    """sb.r.qps has a rate for each count of clients, but not the counts."""
    words = next(read_lines(path), "").split()
    found = [_summarised(path, step, word) for word in words if _NUMBER.fullmatch(word)]
    if len(found) > 1:
        for number, each in enumerate(found, start=1):
            each.identity[saved.COLUMN] = f"{number} of {len(found)}"
    return found or [_unusable(path, step)]


def read_mytools(path: Path, name: str, entries: list[Path]) -> SavedArm:
    steps: dict[Step, Files] = defaultdict(dict)
    for entry in entries:
        if named := step_of(entry.name):
            steps[named[1]].setdefault(named[0], entry)
    rated = {step.name for step, files in steps.items() if files.keys() & {"o", "met"}}
    found: list[tuple[Reading, Files]] = []
    summarised = False
    for step in sorted(steps, key=_published_order):
        files = steps[step]
        from_rates = "r.qps" in files and step.name not in rated
        readings = _of_rates(step, files["r.qps"]) if from_rates else _of_step(step, files)
        found += [(each, files) for each in readings]
        summarised |= bool(readings) and "o" not in files
    folder = printable(path)
    notices = add_hardware(folder, [(each, files) for each, files in found if not each.problem])
    if summarised:
        message = (
            f"In {folder}, some rates are from sb.r.qps.* or sb.met.*, for want of sb.o.*. Those "
            "do not say whether a step failed or how large the tables were, and the unit of a "
            "scan is inferred from its figure."
        )
        notices.append(RunWarning("summaries-only", message))
    return SavedArm(arm_of(name), folder, [each for each, _ in found], notices)
