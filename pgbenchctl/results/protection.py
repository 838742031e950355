"""This module says which files hold a run's own data, so that no report is written over them."""

from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.model.options.request import EXPERIMENT_FILE
from pgbenchctl.results.bisections import STATE_FILE
from pgbenchctl.results.reader import EARLIER, read_manifest
from pgbenchctl.results.writer import PRIVATE

# A file added to one of these folders would be read as part of the run, so all in them counts.
_OWN_ENTRIES = (
    "run.json",
    STATE_FILE,
    EXPERIMENT_FILE,
    "hosts",
    "configs",
    "patches",
    "scripts",
    PRIVATE,
    EARLIER,
)
# Commands keep what they found in these files. Only a report of the same format may replace one.
_FORMAT_OF_REPORTS = {"report.txt": "text", "report.json": "json", "report.html": "html"}
_OWN_FINDINGS = ("explain.txt", "explain.json", "calibration.txt", "calibration.json")


def is_run_or_bisection(folder: Path) -> bool:
    return (folder / "run.json").is_file() or (folder / STATE_FILE).is_file()


def _own_entries(folder: Path, format_name: str) -> list[str]:
    is_run = (folder / "run.json").is_file()
    reports = [name for name, own in _FORMAT_OF_REPORTS.items() if own != format_name or not is_run]
    return [*_OWN_ENTRIES, *_OWN_FINDINGS, *reports]


def run_owning(path: Path, format_name: str) -> Path | None:
    """Return the run or bisection that a report at this path would damage, if there is one."""
    for spelling in (path.resolve(), path.parent.resolve() / path.name):
        for folder in filter(is_run_or_bisection, spelling.parents):
            if spelling.relative_to(folder).parts[0] in _own_entries(folder, format_name):
                return folder
    return None


def files_of_run(run: Path, format_name: str) -> Iterator[Path]:
    """Yield the run's own files, and the dumps and data that it needs to be repeated."""
    entries = [run / name for name in _own_entries(run, format_name)]
    entries += [Path(file.path) for file in read_manifest(run).inputs.values() if file.path]
    for entry in entries:
        yield from entry.rglob("*") if entry.is_dir() else [entry]
