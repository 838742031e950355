"""This module lists the runs in a folder. It reads little of each, so that a thousand are quick."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.catalogue import ListedRun
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.status import State
from pgbenchctl.results.files import read_record
from pgbenchctl.results.full_disk import BISECTION_FILE
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.writer import DEFAULT_PARENT

# Runs are looked for in so many levels of folders, as a CI service unpacks them.
_DEPTH = 3
_DAMAGED, _NOT_STARTED = "damaged", "not started"


@dataclass(frozen=True)
class _Named:
    name: str


@dataclass(frozen=True)
class _Options:
    suite: str


@dataclass(frozen=True)
class _Heading:
    """A _Heading is the part of a manifest that a list needs."""

    id: str
    created: str
    options: _Options
    arms: list[_Named]
    command: str = "sweep"
    extends: str | None = None


def _run_directories(folder: Path, depth: int) -> Iterator[Path]:
    try:
        if (folder / "run.json").exists():
            yield folder
        elif depth and folder.is_dir() and not (folder / BISECTION_FILE).exists():
            for entry in sorted(folder.iterdir()):
                yield from _run_directories(entry, depth - 1)
    except OSError:
        # The list then says that it cannot be read.
        yield folder


def _listed(path: Path) -> ListedRun:
    heading = read_record(path / "run.json", _Heading)
    hosts = HostFiles.by_name(path)
    statuses = [host.status for host in hosts]
    states = [status.state or State.RUNNING for status in statuses]
    return ListedRun(
        path=str(path),
        id=heading.id,
        created=heading.created,
        command=heading.command,
        state=min(states, key=list(State).index).value if states else _NOT_STARTED,
        suite=heading.options.suite,
        arms=tuple(arm.name for arm in heading.arms),
        hosts=tuple(host.name for host in hosts),
        rounds_done=sum(status.rounds_done for status in statuses),
        extends=heading.extends,
    )


def _listed_or_damaged(path: Path) -> ListedRun:
    try:
        return _listed(path)
    except InputError as error:
        problem = error.message
    except OSError as error:
        problem = f"cannot read {error.filename}: {error.strerror}"
    return ListedRun(path=str(path), state=_DAMAGED, problem=problem)


def runs_in(folder: Path) -> list[ListedRun]:
    """Return the folder's runs, the oldest first. The sweeps of a bisection are not among them."""
    if folder != DEFAULT_PARENT and not folder.is_dir():
        raise InputError(f"{folder} is not a folder", "give one that holds run directories")
    runs = map(_listed_or_damaged, _run_directories(folder, _DEPTH))
    return sorted(runs, key=lambda run: run.created or "")


def latest_sweep() -> Path:
    if not (sweeps := [run for run in runs_in(DEFAULT_PARENT) if run.is_sweep]):
        raise InputError(
            f"latest: there is no sweep in ./{DEFAULT_PARENT}",
            "give the run directory, or change to the folder where the sweep was made",
        )
    return Path(sweeps[-1].path)
