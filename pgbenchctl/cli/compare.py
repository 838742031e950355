"""`pgbenchctl compare` compares run directories, and the saved output of other tools."""

from pathlib import Path

from pgbenchctl.cli import requests
from pgbenchctl.cli.report import deliver, output_options
from pgbenchctl.control.comparisons import report_of_run, report_of_sources
from pgbenchctl.importers.overwriting import check_output
from pgbenchctl.importers.paths import read_paths
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.saved import StoredRun


def run(flags: dict[str, object]) -> int:
    options, output = output_options(flags), flags.get("output")
    given = decode(list[str], flags["paths"])
    # A shell variable that was never set would otherwise mean the current directory.
    if "" in given:
        raise InputError("a PATH is empty", "check the variables in the command")
    paths = [Path(text) for text in given]
    if output:
        check_output(Path(str(output)), paths, options.format)
    sources = read_paths(paths)
    if len(sources) == 1 and isinstance(sources[0], StoredRun):
        stored = sources[0].run
        # The source's path is meant for printing, and may have lost odd characters.
        directory = next(filter(Path.is_dir, [Path(sources[0].path), paths[0]]))
        options = requests.report_options(flags, stored.options)
        return deliver(report_of_run(stored, options), options, output, directory)
    return deliver(report_of_sources(sources, options), options, output, None)
