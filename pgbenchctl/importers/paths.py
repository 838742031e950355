"""From the paths that the user gave to arms, each with a name of its own."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pgbenchctl.importers.files import read_file
from pgbenchctl.importers.folders import log_of, read_folder
from pgbenchctl.importers.lines import printable
from pgbenchctl.importers.mytools import arm_of, is_mytools, read_mytools
from pgbenchctl.importers.sysbench import step_of
from pgbenchctl.model import saved
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import SavedArm, Source, StoredRun, distinct
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.results.reader import finished_run

_MOST_FILES = 100_000
_HINT = (
    "give a run directory, a mytools directory, or what pgbench or sysbench printed, with the "
    "summary at its end; pgbench writes that to standard output"
)


def _entries(folder: Path) -> list[Path]:
    def in_order(path: Path) -> list[tuple[int, str]]:
        """run2 before run10, and pg177 (17.7) after pg1222 (12.22)."""
        parts = re.split(r"(\d{1,18})", arm_of(path.name).version or path.name)
        return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]

    shown = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(shown, key=in_order)


def _has_own_arms(path: Path) -> bool:
    return path.is_dir() and (_is_run(path) or is_mytools(_entries(path)))


def _is_run(path: Path) -> bool:
    return any(entry.name == "run.json" for entry in _entries(path))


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


def _expanded(path: Path) -> list[Path]:
    """A folder of run directories or mytools directories stands for them."""
    if not path.is_dir() or _has_own_arms(path):
        return [path]
    return [entry for entry in _entries(path) if _has_own_arms(entry)] or [path]


def _names(paths: list[Path]) -> list[str]:
    """The shortest end of each path that tells it from the others."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    names = []
    for own in parts:
        others = [each for each in parts if each != own]
        length = next(n for n in range(1, len(own) + 1) if all(o[-n:] != own[-n:] for o in others))
        names.append(printable(Path(*own[-length:])))
    return distinct(names)


def _saved(path: Path, name: str) -> SavedArm:
    shown, notices, why = printable(path), list[RunWarning](), ""
    if not path.is_dir():
        content = read_file(path)
        readings = content.readings
        why = f"; it only says that {content.abort}" if content.abort else ""
        if not readings and step_of(path.name):
            return read_mytools(path, name, [path])
    elif is_mytools(entries := _entries(path)):
        found = read_mytools(path, printable(path.absolute().name), entries)
        return replace(found, arm=replace(found.arm, name=name))
    else:
        files = list(islice(_files_under(path), _MOST_FILES + 1))
        if len(files) > _MOST_FILES:
            raise InputError(f"{shown} has more than {_MOST_FILES:,} files", _HINT)
        readings, notices = read_folder(path, files)
    if not readings:
        raise InputError(f"{shown} has no result of pgbench or sysbench{why}", _HINT)
    versions = list({each.conditions.get(saved.SERVER) for each in readings} - {None})
    version = versions[0] if len(versions) == 1 else None
    return SavedArm(
        Arm(name, version, None, version=version, build_name=None), shown, readings, notices
    )


def _source(path: Path, name: str) -> Source:
    if path.is_dir() and _is_run(path):
        return StoredRun(name, printable(path), finished_run(path))
    found = _saved(path, name)
    if not found.readings:
        raise InputError(f"{found.path} has no result of pgbench or sysbench", _HINT)
    return found


def read_paths(given: list[Path]) -> list[Source]:
    try:
        paths = [each for path in given for each in _expanded(path)]
        sources = [_source(path, name) for path, name in zip(paths, _names(paths), strict=True)]
    except OSError as error:
        raise InputError(f"cannot read {printable(error.filename)}: {error.strerror}") from None
    logs = {
        path: source
        for path, source in zip(paths, sources, strict=True)
        if isinstance(source, SavedArm) and source.readings[0].identity[saved.TOOL] == saved.LOG
    }
    for path, source in logs.items():
        if any(other != path and log_of(other) == log_of(path) for other in logs):
            message = (
                f"{printable(log_of(path))} and its numbered files are threads of one run, not "
                "arms. Give their folder."
            )
            source.notices.append(RunWarning("log-only", message))
    return sources
