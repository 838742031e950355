"""A bisection's directory holds what it was asked, and a run directory for each of its sweeps."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pgbenchctl.model.codec import Sparse
from pgbenchctl.model.diagnostics.bisection import Commit
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import FORMAT, StoredAccess
from pgbenchctl.results.files import read_record, try_lock, write_record
from pgbenchctl.results.full_disk import BISECTION_FILE
from pgbenchctl.results.reader import check_format
from pgbenchctl.results.writer import DEFAULT_PARENT, check_unused

STATE_FILE = BISECTION_FILE


@dataclass(frozen=True)
class Step(Sparse):
    """A Step is a sweep that finished, or that failed through the fault of the probed commit."""

    commits: list[str]
    # A step has either the name of its run directory, or the reason why it failed.
    sweep: str | None = None
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class BisectionState:
    """A BisectionState is the content of bisection.json, from which a search can be replayed."""

    format: int = FORMAT
    # Relative paths among the flags start from this directory.
    directory: str
    # The flags stay as JSON, and are checked again when the bisection is resumed.
    flags: dict[str, Any]
    access: StoredAccess
    repository: str
    # Each commit is a list of its hash, its subject and whether it is a merge.
    commits: list[list[str | bool]]
    rounds: int
    seed: int
    steps: list[Step] = field(default_factory=list)


class BisectionFiles:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        check_format(path / STATE_FILE)
        self.state = read_record(path / STATE_FILE, BisectionState)
        if not try_lock(os.open(path, os.O_RDONLY)):
            raise InputError(f"another pgbenchctl is at work on {path}")

    @classmethod
    def create(cls, path: Path | None, state: BisectionState) -> "BisectionFiles":
        path = path or DEFAULT_PARENT / f"bisect-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
        check_unused(path)
        try:
            write_record(path / STATE_FILE, state)
        except OSError as error:
            problem = f"cannot create {path}: {error.strerror}"
            raise InputError(problem, "choose another with --out") from None
        return cls(path)

    @property
    def commits(self) -> list[Commit]:
        rows = self.state.commits
        return [Commit(str(commit), str(subject), bool(merge)) for commit, subject, merge in rows]

    @property
    def sweeps(self) -> list[Path]:
        """The run directories of all sweeps, including those that were cut short."""
        return sorted(manifest.parent for manifest in self.path.glob("sweep-*/run.json"))

    def next_sweep(self) -> Path:
        sweeps = self.path.glob("sweep-[0-9][0-9][0-9]")
        last = max((int(path.name.removeprefix("sweep-")) for path in sweeps), default=0)
        return self.path / f"sweep-{last + 1:03}"

    def add_step(self, step: Step) -> None:
        self.state.steps.append(step)
        write_record(self.path / STATE_FILE, self.state)

    def discard_if_empty(self) -> None:
        """Remove a bisection that did nothing, so that a corrected command can use its --out."""
        if not self.state.steps and [path.name for path in self.path.iterdir()] == [STATE_FILE]:
            (self.path / STATE_FILE).unlink()
            self.path.rmdir()
