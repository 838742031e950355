"""The runs in one saved file, whichever tool wrote it."""

from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from pgbenchctl.importers import pgbench, pgbench_log, sysbench
from pgbenchctl.importers.labels import windows
from pgbenchctl.importers.lines import printable, read_lines, unprefixed
from pgbenchctl.importers.pgbench_text import PgbenchSplitter
from pgbenchctl.importers.sysbench_text import SysbenchSplitter
from pgbenchctl.model.saved import Reading

_LINES_TO_RECOGNISE = 40


@dataclass
class Content:
    readings: list[Reading] = field(default_factory=list)
    is_log: bool = False
    # Of a file that has only pgbench's standard error.
    abort: str | None = None


def read_file(path: Path, *, with_logs: bool = True) -> Content:
    """In one pass, so that it may be a pipe."""
    name, rest = printable(path), read_lines(path)
    first = list(islice(rest, _LINES_TO_RECOGNISE))
    lines = chain(first, rest)
    if pgbench_log.is_log(first) and not any("tps =" in line for line in first):
        return Content(pgbench_log.readings(name, [lines]) if with_logs else [], is_log=True)

    of_pgbench, of_sysbench = PgbenchSplitter(), SysbenchSplitter()
    for line, window in windows(unprefixed(lines)):
        of_pgbench.feed(line, window)
        of_sysbench.feed(line, window)
    texts = of_pgbench.finish()
    found = [pgbench.reading(name, text) for text in texts if text.is_run]
    found += [sysbench.reading(name, path.name, text) for text in of_sysbench.texts if text.is_run]
    if len(found) > 1:
        for number, each in enumerate(found, start=1):
            each.place = f"run {number} of {name}"
    aborts = (pgbench.abort_in(text.fields) for text in texts if not text.is_run)
    return Content(found, abort=next(filter(None, aborts), None))
