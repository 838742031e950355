"""Creates a run directory and fills it."""

import json
import secrets
import shutil
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pgbenchctl import __version__
from pgbenchctl.errors import InputError
from pgbenchctl.results.model import FORMAT

_DEFAULT_PARENT = Path("pgbenchctl-runs")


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
    def __init__(self, path: Path | None, manifest: dict[str, Any]) -> None:
        now = datetime.now(UTC)
        self.id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.path = path or _DEFAULT_PARENT / self.id
        check_unused(self.path)
        self._manifest = {
            "format": FORMAT,
            "id": self.id,
            "created": now.isoformat(timespec="seconds"),
            "pgbenchctl": __version__,
            **manifest,
        }
        self._created = [each for each in (self.path, *self.path.parents) if not each.exists()]
        self._entries = {"run.json"}
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that two sweeps cannot both claim one empty directory.
            (self.path / "run.json").touch(exist_ok=False)
        except OSError as error:
            raise InputError(
                f"cannot create the run directory {self.path}: {error.strerror}",
                "choose another with --out",
            ) from None
        self.update_manifest()

    def write(self, name: str, content: str | bytes) -> None:
        self._entries.add(name.partition("/")[0])
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)

    def update_manifest(self, **changes: object) -> None:
        self._manifest.update(changes)
        self.write("run.json", json.dumps(self._manifest, indent=1) + "\n")

    def add_host(self, host: str, archive: Path) -> None:
        self._entries.add("hosts")
        root = self.path / "hosts" / host
        # By hand, because extractall's safe filter is newer than Debian 12's Python.
        with tarfile.open(archive) as tar:
            for member in tar:
                name = Path(member.name)
                source = tar.extractfile(member) if member.isfile() else None
                if source and not name.is_absolute() and ".." not in name.parts:
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    with (root / name).open("wb") as target:
                        shutil.copyfileobj(source, target)

    def discard(self) -> None:
        """Undo what this writer made, so that a corrected command can use the same --out."""
        for entry in (self.path / name for name in self._entries):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for directory in self._created:
            if not any(directory.iterdir()):
                directory.rmdir()
