"""This module reads a folder of saved output, which is one arm."""

import re
from collections import defaultdict
from pathlib import Path

from pgbenchctl.importers.files import FileContent, read_file
from pgbenchctl.importers.lines import read_lines
from pgbenchctl.importers.pgbench.log import first_thread_path, log_readings
from pgbenchctl.importers.sysbench.summary import stock_script_in
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.saved import Fact, Reading, Tool
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import printable

_MOST_NAMED = 4
_WARM_UP = re.compile(r"(?<!after.)(?<!no.)(?<!no)warm.?up", re.IGNORECASE)


def _first_few(names: list[str]) -> str:
    text = ", ".join(names[:_MOST_NAMED])
    return f"{text} and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else text


def _stem(path: Path) -> str:
    """Return what the names of a run's standard output and standard error have in common."""
    return re.sub(r"(std)?(out|err)|\.(log|txt|gz)$", "", path.name.lower())


def _assign_abort(path: Path, abort: str, contents: dict[Path, FileContent]) -> None:
    """Mark the run whose standard error is in this file, which may be the only sign of an abort."""
    beside = [other for other in contents if other.parent == path.parent]
    named_alike = [
        other for other in beside if _stem(other) == _stem(path) and contents[other].readings
    ]
    suspects = [reading for other in named_alike or beside for reading in contents[other].readings]
    if len(suspects) == 1:
        suspects[0].invalid = f"{abort}, says {printable(path.name)}"
    elif not any(reading.invalid for reading in suspects):
        message = f"{printable(path)} says that {abort}, but not in which run."
        for reading in suspects:
            reading.warnings.append(RunWarning(WarningCode.CLIENTS_IDLE, message))


def _read_logs(contents: dict[Path, FileContent]) -> tuple[list[Reading], list[str]]:
    """Return the runs in pgbench's logs, and the names of the logs that are passed over.

    A log beside a summary is passed over, because its run would count twice.
    """
    folders_with_summaries = {
        path.parent
        for path, content in contents.items()
        if any(reading.identity[Fact.TOOL] == Tool.PGBENCH for reading in content.readings)
    }
    threads_by_run: dict[Path, list[Path]] = defaultdict(list)
    passed_over = []
    for path, content in contents.items():
        if content.is_log and path.parent in folders_with_summaries:
            passed_over.append(printable(path))
        elif content.is_log:
            threads_by_run[first_thread_path(path)].append(path)
    readings = []
    for run, threads in threads_by_run.items():
        for reading in log_readings(printable(run), map(read_lines, threads)):
            # Only its --log-prefix can tell a log of one script from that of another.
            reading.conditions[Fact.LOG_PREFIX] = printable(re.sub(r"[\d.]", "", run.name))
            readings.append(reading)
    return readings, passed_over


def _add_facts_from_path(reading: Reading, path_in_folder: Path) -> None:
    is_warm_up = _WARM_UP.search(path_in_folder.name)
    reading.conditions["purpose"] = "warm-up" if is_warm_up else "measuring"
    script = stock_script_in(str(path_in_folder.parent))
    if script and reading.identity[Fact.TOOL] == Tool.SYSBENCH:
        reading.identity.setdefault(Fact.TEST, script)


def read_folder(folder: Path, files: list[Path]) -> tuple[list[Reading], list[RunWarning]]:
    """Return the runs in the folder's files, and warnings about how the files were used."""
    contents, readings, unused = {}, [], []
    for path in files:
        try:
            content = contents[path] = read_file(path, with_logs=False)
        except InputError as error:
            unused.append(error.message)
            continue
        for reading in content.readings:
            _add_facts_from_path(reading, path.relative_to(folder))
        readings += content.readings
        if not content.readings and not content.is_log:
            unused.append(f"{printable(path)} has no result")
    for path, content in contents.items():
        if content.abort and not content.readings:
            _assign_abort(path, content.abort, contents)
    logged, unused_logs = _read_logs(contents)

    messages = []
    if unused_logs:
        names = _first_few(unused_logs)
        messages.append(f"pgbench's summary is used, and not the logs beside it: {names}.")
    if unused:
        messages.append(f"Passed over: {_first_few(unused)}.")
    warnings = [RunWarning(WarningCode.FILES_UNUSED, message) for message in messages]
    used = [path for path, content in contents.items() if content.readings or content.is_log]
    if len({path.parent for path in used}) > 1:
        message = (
            f"All folders within {printable(folder)} are taken as one server. To compare them with "
            "each other, give each as a path."
        )
        warnings.append(RunWarning(WarningCode.FOLDERS_POOLED, message))
    return readings + logged, warnings
