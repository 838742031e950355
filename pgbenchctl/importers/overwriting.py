"""This module refuses an -o that would write over a run's own data, or over an input."""

from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.importers.paths import holds_results, input_files, runs_among
from pgbenchctl.model.errors import InputError
from pgbenchctl.results.protection import files_of_run, run_owning


def _is_same(path: Path, other: Path) -> bool:
    """Tell whether two names are those of one file, by links of either kind."""
    return other.exists() and path.samefile(other)


def _problems(output: Path, given: list[Path], format_name: str) -> Iterator[str]:
    if run := run_owning(output, format_name):
        yield f"is part of the run {run}"
    if not output.is_file():
        return
    for run in runs_among(given):
        if any(_is_same(output, file) for file in files_of_run(run, format_name)):
            yield f"is part of the run {run}"
    if any(_is_same(output, path) for path in given):
        yield "is one of the inputs"
    # A folder of results may also hold an earlier report, which may be replaced.
    if any(_is_same(output, file) and holds_results(file) for file in input_files(given)):
        yield "is one of the inputs"


def check_output(output: Path, given: list[Path], format_name: str) -> None:
    """Refuse the output file of a command that reads these paths, unless it may be written."""
    try:
        problem = next(_problems(output, given, format_name), None)
    # Before Python 3.13, a loop of links is a RuntimeError.
    except (OSError, RuntimeError) as error:
        raise InputError(f"-o: cannot use {output}: {error}", "choose another") from None
    if problem:
        raise InputError(f"-o: {output} {problem}, and was not changed", "choose another")
