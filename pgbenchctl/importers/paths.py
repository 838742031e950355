"""This module turns the paths that the user gave into arms, each with a name of its own."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pgbenchctl.importers.files import FileContent, read_file
from pgbenchctl.importers.folders import read_folder
from pgbenchctl.importers.mytools.directory import read_mytools
from pgbenchctl.importers.mytools.names import parse_directory_name, parse_file_name
from pgbenchctl.importers.pgbench.log import first_thread_path
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import Fact, SavedArm, Source, StoredRun, Tool, distinct
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.results.reader import finished_run
from pgbenchctl.wording import printable

_MOST_FILES = 100_000
_HINT = (
    "give a run directory, a mytools directory, or what pgbench or sysbench printed, with the "
    "summary at its end; pgbench writes that to standard output"
)


def _natural_order(path: Path) -> list[tuple[int, str]]:
    """Return a key that puts run2 before run10, and pg1222 (12.22) before pg177 (17.7)."""
    parts = re.split(r"(\d{1,18})", parse_directory_name(path.name).version or path.name)
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def _entries(folder: Path) -> list[Path]:
    visible = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(visible, key=_natural_order)


def _is_run(path: Path) -> bool:
    return path.is_dir() and any(entry.name == "run.json" for entry in path.iterdir())


def _is_mytools(path: Path) -> bool:
    return path.is_dir() and any(parse_file_name(entry.name) for entry in path.iterdir())


def _has_own_arms(path: Path) -> bool:
    return _is_run(path) or _is_mytools(path)


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif not entry.is_symlink() and entry.is_dir():
            if _has_own_arms(entry):
                raise InputError(
                    f"{printable(entry)} is a whole run, within a folder that would be one arm",
                    "give it, or the folder just above it, as a path",
                )
            yield from _files_under(entry)


def _expand(path: Path) -> list[Path]:
    """Return the run or mytools directories that a folder holds, or else the path itself."""
    if not path.is_dir() or _has_own_arms(path):
        return [path]
    return [entry for entry in _entries(path) if _has_own_arms(entry)] or [path]


def runs_among(given: list[Path]) -> list[Path]:
    return [path for own in given for path in _expand(own) if _is_run(path)]


def input_files(given: list[Path]) -> Iterator[Path]:
    """Yield the files in those of the paths that are folders of saved output."""
    for path in (path for own in given for path in _expand(own)):
        if path.is_dir() and not _is_run(path):
            yield from _entries(path) if _is_mytools(path) else _files_under(path)


def holds_results(file: Path) -> bool:
    """Tell whether a file in a folder of saved output is used, and not passed over."""
    try:
        content = read_file(file, with_logs=False)
    except InputError:
        content = FileContent([])
    return bool(content.readings or content.is_log or content.abort or parse_file_name(file.name))


def _arm_names(paths: list[Path]) -> list[str]:
    """Return the shortest end of each path that tells it from the others."""
    # Unlike `resolve`, `abspath` keeps the names of links.
    all_parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    names = []
    for parts in all_parts:
        length = 1
        while any(other != parts and other[-length:] == parts[-length:] for other in all_parts):
            length += 1
        names.append(printable(Path(*parts[-length:])))
    return distinct(names)


def _no_result(path: Path, abort: str | None = None) -> InputError:
    reason = f"; it only says that {abort}" if abort else ""
    return InputError(f"{printable(path)} has no result of pgbench or sysbench{reason}", _HINT)


def _read_saved_arm(path: Path, name: str) -> SavedArm:
    if _is_mytools(path):
        arm = replace(parse_directory_name(printable(path.absolute().name)), name=name)
        return SavedArm(arm, printable(path), *read_mytools(path, _entries(path)))
    if path.is_dir():
        files = list(islice(_files_under(path), _MOST_FILES + 1))
        if len(files) > _MOST_FILES:
            raise InputError(f"{printable(path)} has more than {_MOST_FILES:,} files", _HINT)
        readings, warnings = read_folder(path, files)
    else:
        content = read_file(path)
        readings, warnings = content.readings, []
        if not readings and parse_file_name(path.name):
            arm = parse_directory_name(name)
            return SavedArm(arm, printable(path), *read_mytools(path, [path]))
        if not readings:
            raise _no_result(path, content.abort)
    versions = {reading.conditions.get(Fact.SERVER) for reading in readings} - {None}
    version = versions.pop() if len(versions) == 1 else None
    arm = Arm(name, version, None, version=version, build_name=None)
    return SavedArm(arm, printable(path), readings, warnings)


def _read_source(path: Path, name: str) -> Source:
    if _is_run(path):
        return StoredRun(name, printable(path), finished_run(path))
    arm = _read_saved_arm(path, name)
    if not arm.readings:
        raise _no_result(path)
    return arm


def _warn_of_threads_as_arms(paths: list[Path], sources: list[Source]) -> None:
    logs = {
        path: source
        for path, source in zip(paths, sources, strict=True)
        if isinstance(source, SavedArm)
        and source.readings[0].identity[Fact.TOOL] == Tool.PGBENCH_LOG
    }
    for path, source in logs.items():
        run = first_thread_path(path)
        if any(other != path and first_thread_path(other) == run for other in logs):
            message = (
                f"{printable(run)} and its numbered files are threads of one run, not arms. "
                "Give their folder."
            )
            source.warnings.append(RunWarning(WarningCode.LOG_ONLY, message))


def read_paths(given: list[Path]) -> list[Source]:
    try:
        paths = [expanded for path in given for expanded in _expand(path)]
        sources = list(map(_read_source, paths, _arm_names(paths)))
    except OSError as error:
        raise InputError(f"cannot read {printable(error.filename)}: {error.strerror}") from None
    _warn_of_threads_as_arms(paths, sources)
    return sources
