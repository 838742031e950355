"""This module reads and writes the single files of a run directory, and locks the directory."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pgbenchctl.model.codec import decode, encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.units import MB
from pgbenchctl.results.full_disk import naming_a_full_disk

T = TypeVar("T")
# No file of a run comes near this size.
_LARGEST_MB = 128


def damaged(place: Path | str, reason: object) -> InputError:
    hint = "copy the run directory again from where it was made"
    return InputError(f"{place} is damaged: {reason}", hint)


def parse_record(content: bytes, kind: type[T], place: Path | str) -> T:
    """Return JSON as the given type, or raise an error that names the place and the key."""
    try:
        return decode(kind, json.loads(content))
    except (ValueError, RecursionError) as error:
        raise damaged(place, error) from None


def read_whole(path: Path) -> bytes:
    """Return a file's content, unless it is a device, a pipe or too large to be a run's."""
    if not path.is_file():
        raise damaged(path, "it is not a regular file")
    if path.stat().st_size > _LARGEST_MB * MB:
        raise damaged(path, f"it is too large, with over {_LARGEST_MB} MB")
    return path.read_bytes()


def read_record(path: Path, kind: type[T]) -> T:
    if not path.exists():
        raise damaged(path.parent, f"{path.name} is missing")
    return parse_record(read_whole(path), kind, path)


def read_if_present(path: Path, kind: type[T]) -> T | None:
    return read_record(path, kind) if path.exists() else None


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace the file atomically, and sync it, because the host's copy may be removed next."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with naming_a_full_disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_record(path: Path, record: object) -> None:
    write_whole(path, json.dumps(encode(record), indent=1) + "\n")


def try_lock(descriptor: int) -> bool:
    """Lock an open directory until this process ends. Return False if another holds the lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some network filesystems cannot lock a directory, and the command must still work there.
        return not isinstance(error, BlockingIOError)
    return True
