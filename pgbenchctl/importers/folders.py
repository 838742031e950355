"""A folder of saved output, which is one arm."""

import re
from collections import defaultdict
from pathlib import Path

from pgbenchctl.importers import pgbench_log
from pgbenchctl.importers.commands import stock_script_in
from pgbenchctl.importers.files import Content, read_file
from pgbenchctl.importers.lines import printable, read_lines
from pgbenchctl.model import saved
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.saved import Reading
from pgbenchctl.model.warning import RunWarning

_MOST_NAMED = 4
_WARM_UP = re.compile(r"(?<!after.)(?<!no.)(?<!no)warm.?up", re.IGNORECASE)


def log_of(path: Path) -> Path:
    """pgbench names its first thread's log PREFIX.PID, and the others PREFIX.PID.N."""
    name = path.name.removesuffix(".gz")
    found = re.fullmatch(r"(.+\.\d+)\.\d{1,4}", name)
    return path.with_name(found[1] if found else name)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more


def _stem(path: Path) -> tuple[Path, str]:
    """What the two halves of a run's output have in common."""
    return path.parent, re.sub(r"(std)?(out|err)|\.(log|txt|gz)$", "", path.name.lower())


def _blame(contents: dict[Path, Content]) -> None:
    """Standard error that was kept apart may be all that tells of an abort."""
    for path, content in contents.items():
        if content.readings or not content.abort:
            continue
        beside = {other: c.readings for other, c in contents.items() if other.parent == path.parent}
        alike = [each for other in beside if _stem(other) == _stem(path) for each in beside[other]]
        runs = alike or [each for readings in beside.values() for each in readings]
        if len(runs) == 1:
            runs[0].problem = f"{content.abort}, says {printable(path.name)}"
        elif not any(each.problem for each in runs):
            message = f"{printable(path)} tells of a run where {content.abort}, but not of which."
            for each in runs:
                each.notices.append(RunWarning("clients-idle", message))


def _logs(contents: dict[Path, Content]) -> tuple[list[Reading], list[RunWarning]]:
    """Only where there is no summary: a run must not count twice."""
    summaries = {
        path.parent
        for path, content in contents.items()
        if any(each.identity[saved.TOOL] == "pgbench" for each in content.readings)
    }
    runs: dict[Path, list[Path]] = defaultdict(list)
    spare = []
    for path in (path for path, content in contents.items() if content.is_log):
        if path.parent in summaries:
            spare.append(printable(path))
        else:
            runs[log_of(path)].append(path)
    found = []
    for name, threads in runs.items():
        for each in pgbench_log.readings(printable(name), map(read_lines, threads)):
            # Only its --log-prefix can tell a log of one script from that of another.
            each.conditions[saved.LOG_PREFIX] = printable(re.sub(r"[\d.]", "", name.name))
            found.append(each)
    message = f"pgbench's summary is used, and not the logs beside it: {_some(spare)}."
    return found, [RunWarning("files-unused", message)] * bool(spare)


def read_folder(folder: Path, files: list[Path]) -> tuple[list[Reading], list[RunWarning]]:
    contents, unused = {}, []
    for path in files:
        try:
            content = contents[path] = read_file(path, with_logs=False)
        except InputError as error:
            unused.append(error.message)
            continue
        for each in content.readings:
            each.conditions[saved.PURPOSE] = (
                "warm-up" if _WARM_UP.search(path.name) else "measuring"
            )
            script = stock_script_in(str(path.parent.relative_to(folder)))
            if script and each.identity[saved.TOOL] == "sysbench":
                each.identity.setdefault(saved.TEST, script)
        if not content.readings and not content.is_log:
            unused.append(f"{printable(path)} has no result")
    readings, notices = _logs(contents)
    readings = [each for content in contents.values() for each in content.readings] + readings
    _blame(contents)
    if unused:
        notices.append(RunWarning("files-unused", f"Passed over: {_some(unused)}."))
    if len({path.parent for path, c in contents.items() if c.readings or c.is_log}) > 1:
        message = (
            f"All folders within {printable(folder)} are taken as one arm. To compare them with "
            "each other, give each as a path."
        )
        notices.append(RunWarning("folders-pooled", message))
    return readings, notices
