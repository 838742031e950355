"""The directory of a bisection: what it was asked, and a run directory for each of its sweeps."""

import fcntl
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import FORMAT
from pgbenchctl.results.files import damaged, read_object, write_object
from pgbenchctl.results.writer import DEFAULT_PARENT, check_unused

STATE = "bisection.json"
_KEYS = {
    "format",
    "directory",
    "flags",
    "access",
    "repository",
    "commits",
    "rounds",
    "seed",
    "steps",
}


class BisectionFiles:
    """A step in the state is a sweep that finished, or that failed for a commit's own fault."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.state = read_object(path / STATE)
        if self.state.get("format", 0) > FORMAT:
            raise InputError(f"{path} is from a later release", "upgrade pgbenchctl")
        if not self.state.keys() >= _KEYS:
            raise damaged(path / STATE)
        try:
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another pgbenchctl is at work on {path}") from None
        except OSError:
            # Some network filesystems cannot lock a directory.
            pass

    @classmethod
    def create(cls, path: Path | None, state: dict[str, Any]) -> "BisectionFiles":
        path = path or DEFAULT_PARENT / f"bisect-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
        check_unused(path)
        try:
            write_object(path / STATE, {"format": FORMAT, **state, "steps": []})
        except OSError as error:
            problem = f"cannot create {path}: {error.strerror}"
            raise InputError(problem, "choose another with --out") from None
        return cls(path)

    @property
    def sweeps(self) -> list[Path]:
        """Also those that were cut short."""
        return sorted(each.parent for each in self.path.glob("sweep-*/run.json"))

    def next_sweep(self) -> Path:
        numbers = (int(each.name[6:]) for each in self.path.glob("sweep-[0-9][0-9][0-9]"))
        return self.path / f"sweep-{max(numbers, default=0) + 1:03}"

    def add_step(self, step: dict[str, Any]) -> None:
        self.state["steps"].append(step)
        write_object(self.path / STATE, self.state)

    def discard_if_empty(self) -> None:
        """So that a corrected command can use the same --out."""
        if [each.name for each in self.path.iterdir()] == [STATE] and not self.state["steps"]:
            (self.path / STATE).unlink()
            self.path.rmdir()
