"""This module keeps track of a run's setup and data files, which each start of a runner needs."""

import hashlib
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import StoredInput
from pgbenchctl.model.units import MB

# The bench_run role unpacks this file. Only small files go into it, since it takes room of its own.
_PARCEL = "pgbenchctl-parcel.zip"
_LARGEST_PACKED_BYTES = 16 * MB


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb") as opened:
            whole.update(hashlib.file_digest(opened, "sha256").digest())
    return whole.hexdigest()


def stored_input(path: Path, text: str | None) -> StoredInput:
    """Return a file's entry in run.json. Dumps and data may be huge or private, so have no text."""
    if text is None:
        return StoredInput(path=str(path.resolve()), sha256=_digest(path))
    return StoredInput(text=text)


def located(inputs: dict[str, StoredInput], run: Path) -> dict[str, StoredInput]:
    """Return the inputs with absolute paths. That of a private file starts from the run."""
    return {
        name: replace(stored, path=stored.path and str(run.resolve() / stored.path))
        for name, stored in inputs.items()
    }


def check_unchanged(inputs: dict[str, StoredInput]) -> None:
    for stored in inputs.values():
        if stored.path is None:
            continue
        path = Path(stored.path)
        if not path.exists() or _digest(path) != stored.sha256:
            problem = f"{path} is no longer what the run loaded"
            raise InputError(problem, "put that file back, or start anew")


def _files(paths: dict[str, str]) -> dict[str, Path]:
    """Return each file, and each one within a directory, by its name on the host."""
    files = {}
    for name, path in paths.items():
        for file in Path(path).rglob("*") if Path(path).is_dir() else [Path(path)]:
            if file.is_file():
                files[str(name / file.relative_to(path))] = file
    return files


def stage(paths: dict[str, str], directory: Path) -> None:
    """Put the files into the directory, under the names that they will have on the host.

    Ansible takes a second to copy any file, and a dump may have hundreds. So small ones are packed.
    """
    with zipfile.ZipFile(directory / _PARCEL, "w", strict_timestamps=False) as parcel:
        for name, file in _files(paths).items():
            if file.stat().st_size <= _LARGEST_PACKED_BYTES:
                parcel.write(file, name)
                continue
            staged = directory / name
            staged.parent.mkdir(parents=True, exist_ok=True)
            # Ansible would follow a link, and then take the $ in its target for a variable.
            if "$" in str(file):
                shutil.copyfile(file, staged)
            else:
                staged.symlink_to(file)
