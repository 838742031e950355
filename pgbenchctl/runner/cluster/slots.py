"""A slot is a place for one running cluster. This module restores snapshots into slots.

A round with its data in shared buffers writes to few of its files. So where that holds, its copy
is mended for the next round, which is far quicker than a new one.
"""

import math
import os
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.units import MB
from pgbenchctl.runner.cluster.snapshots import Snapshot, copy, flush, next_segment, segments
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.host.workspace import Workspace

_CHUNK_BYTES = 256 * 1024


def _mend_file(original: Path, used: Path) -> None:
    """Write back each part of the file that differs."""
    with original.open("rb", buffering=0) as source, used.open("r+b", buffering=0) as target:
        while chunk := source.read(_CHUNK_BYTES):
            if target.read(len(chunk)) != chunk:
                target.seek(source.tell() - len(chunk))
                target.write(chunk)
        target.truncate(source.tell())
    shutil.copystat(original, used)


def mend(original: Path, used: Path) -> None:
    """Make a used copy of a directory equal to its original again, but for files that it lacks.

    A copy starts with the original's times, so any write to a file shows in its time.
    """
    originals = {entry.name: entry for entry in os.scandir(original)}
    for entry in os.scandir(used):
        source = originals.get(entry.name)
        if entry.is_dir(follow_symlinks=False):
            if source and source.is_dir(follow_symlinks=False):
                mend(Path(source), Path(entry))
            else:
                shutil.rmtree(entry)
        elif not (source and all(own.is_file(follow_symlinks=False) for own in (source, entry))):
            Path(entry).unlink()
        elif len({(own.stat().st_size, own.stat().st_mtime_ns) for own in (source, entry)}) > 1:
            _mend_file(Path(source), Path(entry))


class Slot:
    """All slots have paths of one length."""

    def __init__(self, workspace: Workspace, number: int) -> None:
        self._workspace = workspace
        self.data = workspace.clusters / f"slot-{number:03}"
        # The slot has, or last had, a copy of this snapshot.
        self.snapshot: Snapshot | None = None
        # Its files may share their blocks with the snapshot's.
        self.may_share = False
        self._spare_wal = workspace.clusters / f"wal-{number:03}"
        self._spare_wal.mkdir()
        self._spares_made = 0
        self._most_segments = 0

    def keep_wal(self) -> None:
        """Take the WAL segments that were added to the snapshot's, for the slot's next cluster."""
        for segment in segments(self.data):
            if self.snapshot and segment.name > self.snapshot.last_segment:
                self._spares_made += 1
                segment.rename(self._spare_wal / str(self._spares_made))

    def lay_out_wal(self, snapshot: Snapshot, wal_bytes: int) -> None:
        """Give the server recycled segments, as one that has run for a while has.

        Without them a backend stalls to zero-fill and sync each new segment. Their old
        contents are never used: a cluster that crashes is thrown away.
        """
        name, size = snapshot.last_segment, snapshot.segment_bytes
        spares = [path for path in self._spare_wal.iterdir() if path.stat().st_size == size]
        count = math.ceil(wal_bytes / size)
        for _ in range(count):
            name = next_segment(name, size)
            segment = self.data / "pg_wal" / name
            if spares:
                spares.pop().rename(segment)
                continue
            with segment.open("wb") as file:
                file.writelines(bytes(MB) for _ in range(size // MB))
            self._workspace.own(segment)
        # A server may have made segments of its own, so spares would pile up.
        self._most_segments = max(self._most_segments, count)
        for surplus in spares[self._most_segments - count :]:
            surplus.unlink()


@dataclass(frozen=True)
class Restore:
    """A Restore asks for a snapshot in a slot, with room for so many bytes of WAL."""

    slot: Slot
    snapshot: Snapshot
    wal_bytes: int

    def mend(self) -> None:
        mend(self.snapshot.data, self.slot.data)

    def empty(self) -> None:
        if self.slot.data.exists():
            shutil.rmtree(self.slot.data)

    def settle(self) -> None:
        self.slot.snapshot = self.snapshot
        self.slot.lay_out_wal(self.snapshot, self.wal_bytes)
        flush(self.slot.data)


def _deal_out_again(restores: list[Restore]) -> None:
    """Move each used copy to a slot that wants its snapshot."""
    used: dict[Snapshot | None, list[Path]] = {}
    for slot in (own.slot for own in restores):
        used.setdefault(slot.snapshot, []).append(slot.data.rename(f"{slot.data}-used"))
    for own in restores:
        used[own.snapshot].pop().rename(own.slot.data)


def _copy_sharing_all_but_wal(workspace: Workspace, pairs: list[tuple[Path, Path]]) -> None:
    """Copy the WAL first, and in full. Even a read can write some, when it prunes a page."""
    for _, target in pairs:
        target.mkdir(mode=0o700, exist_ok=True)
        workspace.own(target)
    wal = [(source / "pg_wal", target / "pg_wal") for source, target in pairs]
    copy(workspace, wal, may_share=False)
    copy(workspace, pairs)


def restore(workspace: Workspace, restores: list[Restore], *, may_mend: bool, writes: bool) -> None:
    """Give each slot a cluster that equals its snapshot. All are mended, or all are new copies.

    A cluster that will be written to shares no blocks, or its tests would time copy-on-write.
    """
    if writes and any(own.slot.may_share for own in restores):
        may_mend = False
    for own in restores:
        own.slot.keep_wal()
    held = Counter(own.slot.snapshot for own in restores)
    if may_mend and held == Counter(own.snapshot for own in restores):
        _deal_out_again(restores)
        processes.in_threads(Restore.mend, restores)
    else:
        processes.in_threads(Restore.empty, restores)
    pairs = [(own.snapshot.data, own.slot.data) for own in restores]
    if writes:
        copy(workspace, pairs, may_share=False)
    else:
        _copy_sharing_all_but_wal(workspace, pairs)
    for own in restores:
        own.slot.may_share = not writes
    processes.in_threads(Restore.settle, restores)
