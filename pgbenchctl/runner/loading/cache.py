"""The cache keeps snapshots for later runs, within a limit on their size and their age.

A run never changes a snapshot, so the two can share its files by hard links. A cache that cannot
be read or written only costs time, and never fails a run.
"""

import json
import re
import shutil
import subprocess
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.codec import decode, encode
from pgbenchctl.runner.driver import Prepared
from pgbenchctl.runner.host.locks import locked
from pgbenchctl.runner.loading.keys import fingerprint

# `pgbenchctl clean` finds an entry by this file.
_RECORD = "pgbenchctl-snapshot.json"
_NAME_LENGTH = 9
_ENTRY_NAME = re.compile(rf"[0-9a-f]{{{_NAME_LENGTH}}}")
# An older snapshot is loaded anew, so that a lucky load cannot favour an arm for ever.
_OLDEST_SECONDS = 7 * 86_400
# The cache takes at most this share of the room that its filesystem would have without it.
_SHARE_OF_THE_DISK = 0.25


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An Entry is the record of one cached snapshot."""

    key: str
    # `pgbenchctl clean` shows this.
    about: str
    # This is in seconds since 1970.
    made: float
    bytes: int
    # This shows whether the files are still as they were stored.
    fingerprint: str
    prepared: Prepared


def _size(directory: Path) -> int:
    return sum(path.lstat().st_size for path in directory.rglob("*"))


def _link_or_copy(source: Path, target: Path) -> None:
    for method in ("--link", "--reflink=auto"):
        command = ["cp", "--archive", method, str(source), str(target)]
        if not subprocess.run(command, capture_output=True, check=False).returncode:
            return
        shutil.rmtree(target, ignore_errors=True)
    raise OSError(f"cannot copy {source}")


def _read(place: Path) -> Entry | None:
    """Return the entry that is there, unless it is unfinished, damaged or too old."""
    with suppress(OSError, ValueError):
        entry = decode(Entry, json.loads((place / _RECORD).read_bytes()))
        if 0 <= time.time() - entry.made < _OLDEST_SECONDS:
            return entry
    return None


class SnapshotCache:
    def __init__(self, directory: Path, limit_bytes: int) -> None:
        self._directory = directory
        self._limit_bytes = limit_bytes

    def _place(self, key: str) -> Path:
        return self._directory / key[:_NAME_LENGTH]

    def _locked(self) -> AbstractContextManager[None]:
        # Users' data is in here.
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return locked(self._directory)

    def find(self, key: str) -> Entry | None:
        entry = _read(self._place(key))
        return entry if entry and entry.key == key else None

    def take(self, key: str, target: Path) -> Entry | None:
        """Put the snapshot with this key at the target, if the cache has it intact."""
        place = self._place(key)
        with suppress(OSError), self._locked():
            entry = self.find(key)
            if entry and entry.fingerprint == fingerprint([place / "data"]):
                _link_or_copy(place / "data", target)
                place.touch()
                return entry
        return None

    def _make_room(self, needed: int) -> bool:
        """Remove the entries that were used longest ago. Return False if no room can be made."""
        sizes = {}
        for place in self._directory.iterdir():
            if entry := _read(place):
                sizes[place] = entry.bytes
            elif _ENTRY_NAME.fullmatch(place.name) and (place / _RECORD).exists():
                shutil.rmtree(place)
        room = shutil.disk_usage(self._directory).free + sum(sizes.values())
        limit = min(self._limit_bytes, _SHARE_OF_THE_DISK * room)
        if needed > limit:
            return False
        for place in sorted(sizes, key=lambda own: own.stat().st_mtime_ns):
            if sum(sizes.values()) + needed <= limit:
                break
            shutil.rmtree(place)
            del sizes[place]
        return True

    def keep(self, key: str, data: Path, prepared: Prepared, about: str) -> None:
        self.drop(key)
        place, size = self._place(key), _size(data)
        with suppress(OSError), self._locked():
            if not self._make_room(size):
                return
            place.mkdir()
            # An empty record marks the directory as ours, should we be killed during the copy.
            (place / _RECORD).touch()
            _link_or_copy(data, place / "data")
            if (place / "data/PG_VERSION").stat().st_nlink == 1:
                # The kernel would otherwise write the copy out during a measurement.
                subprocess.run(["sync", "--file-system", place], check=False)
            entry = Entry(
                key=key,
                about=about,
                made=time.time(),
                bytes=size,
                fingerprint=fingerprint([place / "data"]),
                prepared=prepared,
            )
            (place / _RECORD).write_text(json.dumps(encode(entry)))

    def drop(self, key: str) -> None:
        with suppress(OSError), self._locked():
            if (self._place(key) / _RECORD).exists():
                shutil.rmtree(self._place(key))
