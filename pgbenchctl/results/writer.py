"""Creates a run directory and fills it."""

import fcntl
import os
import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pgbenchctl import __version__
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import FORMAT
from pgbenchctl.results.files import write_object, write_whole
from pgbenchctl.results.hostfiles import HostFiles

DEFAULT_PARENT = Path("pgbenchctl-runs")


def check_unused(path: Path) -> None:
    try:
        used = (path.is_symlink() and not path.exists()) or (
            path.exists() and (not path.is_dir() or any(path.iterdir()))
        )
    except OSError as error:
        raise InputError(f"--out: cannot use {path}: {error.strerror}") from None
    if used:
        raise InputError(
            f"--out: {path} already holds something, and was not changed",
            "choose a new or empty directory",
        )


class RunWriter:
    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        self.id: str = manifest["id"]
        self._created: list[Path] = []
        self._entries = {"run.json"}
        self._lock: int | None = None

    @classmethod
    def create(cls, path: Path | None, manifest: dict[str, Any]) -> "RunWriter":
        now = datetime.now(UTC)
        run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        path = path or DEFAULT_PARENT / run_id
        check_unused(path)
        created = now.isoformat(timespec="seconds")
        head = {"format": FORMAT, "id": run_id, "created": created, "pgbenchctl": __version__}
        writer = cls(path, head | manifest)
        writer._created = [each for each in (path, *path.parents) if not each.exists()]
        try:
            path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that two sweeps cannot both claim one empty directory.
            (path / "run.json").touch(exist_ok=False)
        except OSError as error:
            raise InputError(
                f"cannot create the run directory {path}: {error.strerror}",
                "choose another with --out",
            ) from None
        writer.claim()
        writer.update_manifest()
        return writer

    def claim(self) -> bool:
        """Become the one process that fetches into this run. False if another is."""
        self._lock = self._lock or os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some network filesystems cannot lock a directory.
            return not isinstance(error, BlockingIOError)
        return True

    @property
    def hosts(self) -> list[HostFiles]:
        return HostFiles.all_of(self.path)

    @property
    def is_done(self) -> bool:
        return all(host.status.get("state") == "done" for host in self.hosts)

    @property
    def is_on_a_host(self) -> bool:
        return any(host.contact.get("on_host") for host in self.hosts)

    def write(self, name: str, content: str | bytes) -> None:
        self._entries.add(name.partition("/")[0])
        write_whole(self.path / name, content)

    def update_manifest(self, **changes: object) -> None:
        self.manifest.update(changes)
        write_object(self.path / "run.json", self.manifest)

    def add_host(self, name: str, plan: dict[str, Any], configs: dict[str, str]) -> None:
        self._entries.add("hosts")
        HostFiles.named(self.path, name).add_plan(plan, configs)

    def discard(self) -> None:
        """Undo what this writer made, so that a corrected command can use the same --out."""
        for entry in (self.path / name for name in self._entries):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for directory in self._created:
            if not any(directory.iterdir()):
                directory.rmdir()
