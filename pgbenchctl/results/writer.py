"""This module creates a run directory, and writes to it."""

import os
import shutil
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import Manifest
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.status import State
from pgbenchctl.results.files import read_whole, try_lock, write_record, write_whole
from pgbenchctl.results.full_disk import START_AGAIN, DiskFullError, naming_a_full_disk
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.reader import EARLIER, earlier_runs, read_manifest

DEFAULT_PARENT = Path("pgbenchctl-runs")
PRIVATE = "private"
_READ_BY_A_REPORT = (
    "run.json",
    "hosts/*/contact.json",
    "hosts/*/plan-*/*.json",
    "hosts/*/plan-*/arms/*.json",
    "hosts/*/plan-*/samples/*.jsonl",
    "hosts/*/plan-*/series/*/*.json",
)


def check_unused(path: Path) -> None:
    """Refuse a path for --out, unless it is new or an empty directory."""
    try:
        used = any(path.iterdir()) if path.is_dir() else os.path.lexists(path)
    except OSError as error:
        raise InputError(f"--out: cannot use {path}: {error.strerror}") from None
    if used:
        raise InputError(
            f"--out: {path} already holds something, and was not changed",
            "choose a new or empty directory",
        )


class RunWriter:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        # `discard` removes these directories, and these entries of the run directory.
        self._created: list[Path] = []
        self._entries = {"run.json"}
        self._lock: int | None = None

    @classmethod
    def create(cls, path: Path | None, manifest: Manifest) -> "RunWriter":
        path = path or DEFAULT_PARENT / manifest.id
        check_unused(path)
        writer = cls(path, manifest)
        writer._created = [folder for folder in (path, *path.parents) if not folder.exists()]
        try:
            path.mkdir(parents=True, exist_ok=True)
            # The file must be new, so that two sweeps cannot both claim one empty directory.
            (path / "run.json").touch(exist_ok=False)
        except OSError as error:
            raise InputError(
                f"cannot create the run directory {path}: {error.strerror}",
                "choose another with --out",
            ) from None
        writer.claim()
        try:
            writer.save_manifest()
        except DiskFullError as error:
            writer.discard()
            raise InputError(error.message, START_AGAIN) from None
        return writer

    def claim(self) -> bool:
        """Become the one process that fetches into this run. Return False if another is."""
        self._lock = self._lock or os.open(self.path, os.O_RDONLY)
        return try_lock(self._lock)

    @property
    def hosts(self) -> list[HostFiles]:
        return HostFiles.all_of(self.path)

    @property
    def is_done(self) -> bool:
        return all(host.status.state is State.DONE for host in self.hosts)

    @property
    def is_on_a_host(self) -> bool:
        return any(host.contact.on_host for host in self.hosts)

    def write(self, name: str, content: str | bytes) -> None:
        self._entries.add(name.partition("/")[0])
        write_whole(self.path / name, content)

    def write_private(self, name: str, text: str) -> str:
        """Write a file that only its owner can reach, and return its path within the run."""
        self._entries.add(PRIVATE)
        with naming_a_full_disk(self.path / PRIVATE):
            (self.path / PRIVATE).mkdir(mode=0o700, exist_ok=True)
        self.write(f"{PRIVATE}/{name}", text)
        return f"{PRIVATE}/{name}"

    def add_earlier(self, run: Path) -> None:
        """Keep copies of a run and of those that it extends, with all that a report reads."""
        self.manifest.extends = read_manifest(run).id
        for number, source in enumerate([*earlier_runs(run), run], start=1):
            for pattern in _READ_BY_A_REPORT:
                # A link in a run from someone else must not bring a private file in.
                for file in source.glob(pattern):
                    name = file.relative_to(source)
                    if file.is_file() and file.resolve() == source.resolve() / name:
                        self.write(f"{EARLIER}/{number:03}/{name}", read_whole(file))

    def save_manifest(self) -> None:
        write_record(self.path / "run.json", self.manifest)

    def add_host(self, plan: Plan, configs: dict[str, str]) -> None:
        self._entries.add("hosts")
        try:
            HostFiles.named(self.path, plan.host.name).add_plan(plan, configs)
        except DiskFullError as error:
            # No host starts until all have their plans, so there is nothing to resume.
            raise DiskFullError(error.message, START_AGAIN) from None

    def discard(self) -> None:
        """Undo what this writer made, so that a corrected command can use the same --out."""
        for name in self._entries:
            entry = self.path / name
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink(missing_ok=True)
        for directory in self._created:
            if not any(directory.iterdir()):
                directory.rmdir()
