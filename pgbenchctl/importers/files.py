"""This module reads the runs in one saved file, whichever tool wrote it."""

from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from pgbenchctl.importers.labels import windows
from pgbenchctl.importers.lines import plain_lines, read_lines
from pgbenchctl.importers.pgbench.log import is_log, log_readings
from pgbenchctl.importers.pgbench.splitter import PgbenchSplitter
from pgbenchctl.importers.pgbench.summary import abort_in, pgbench_reading
from pgbenchctl.importers.sysbench.splitter import SysbenchSplitter
from pgbenchctl.importers.sysbench.summary import sysbench_reading
from pgbenchctl.model.saved import Reading
from pgbenchctl.wording import printable

_LINES_TO_RECOGNISE = 40


@dataclass
class FileContent:
    readings: list[Reading]
    is_log: bool = False
    # This describes an abort that no run in the file owns, as in pgbench's standard error alone.
    abort: str | None = None


def read_file(path: Path, *, with_logs: bool = True) -> FileContent:
    """Read the file in one pass, so that it may be a pipe."""
    name, rest = printable(path), read_lines(path)
    first = list(islice(rest, _LINES_TO_RECOGNISE))
    lines = chain(first, rest)
    if is_log(first):
        return FileContent(log_readings(name, [lines]) if with_logs else [], is_log=True)

    pgbench, sysbench = PgbenchSplitter(), SysbenchSplitter()
    for line, window in windows(plain_lines(lines)):
        pgbench.feed(line, window)
        sysbench.feed(line, window)
    pgbench.finish()
    readings = [pgbench_reading(name, output) for output in pgbench.outputs if output.is_run]
    readings += [
        sysbench_reading(name, path.name, output) for output in sysbench.outputs if output.is_run
    ]
    if len(readings) > 1:
        for number, reading in enumerate(readings, start=1):
            reading.place = f"run {number} of {name}"
    aborts = (abort_in(output.fields) for output in pgbench.outputs if not output.is_run)
    return FileContent(readings, abort=next(filter(None, aborts), None))
