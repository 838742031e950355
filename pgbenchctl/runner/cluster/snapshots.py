"""This module creates data directories, freezes them as snapshots, and restores those."""

import math
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.suite.base import SnapshotName
from pgbenchctl.model.units import MB
from pgbenchctl.runner.cluster.server import ARM_CONF, SUPERUSER
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.host.workspace import Workspace

_SEGMENT_NAME = re.compile(r"[0-9A-F]{24}")
_NO_CHECKSUMS = "--no-data-checksums"


def _initdb_hint(arguments: list[str]) -> str | None:
    if not any(re.search("locale|--lc-|encoding|^-E", argument) for argument in arguments):
        return "check --initdb-args" if arguments else None
    return (
        f"the options were {shlex.join(arguments)}, from --initdb-args or the setup's CREATE "
        "DATABASE. Generate that locale on the host, as with `sudo locale-gen` (`locale -a` lists "
        "those it has), or choose another: --initdb-args='--locale-provider=icu --icu-locale=en' "
        "from 15 on, or --initdb-args=--locale=C. Plans may then differ from the source's"
    )


def initdb(workspace: Workspace, arm: PlannedArm, data: Path) -> None:
    options = [f"--username={SUPERUSER}", "--auth-local=trust", "--auth-host=reject", "--no-sync"]
    # Checksums are on by default only from 18, and only 18 has a flag to turn them off.
    extra = list(arm.initdb_args)
    if _NO_CHECKSUMS not in extra:
        options.append("--data-checksums")
    elif _NO_CHECKSUMS not in workspace.run(arm.bindir / "initdb", "--help")[1]:
        extra.remove(_NO_CHECKSUMS)
    succeeded, output = workspace.run(
        arm.bindir / "initdb", "-D", data, *options, "--encoding=UTF8", "--locale=C", *extra
    )
    if not succeeded:
        lines = [line for line in output.splitlines() if re.search("error|FATAL|hint|option", line)]
        raise RefusedError(
            f"initdb failed for arm {arm.name}:\n" + ("\n".join(lines) or output),
            _initdb_hint(extra),
        )
    with (data / "postgresql.conf").open("a") as conf:
        conf.write(f"include '{ARM_CONF}'\n")


def _copy(workspace: Workspace, pairs: list[tuple[Path, Path]]) -> None:
    """Copy each source to its target, all at once."""
    command = ["cp", "-a", "--reflink=auto"]
    copies = [workspace.spawn([*command, *pair], subprocess.PIPE) for pair in pairs]
    outputs = [copy.communicate()[0].decode(errors="replace") for copy in copies]
    for copy, output in zip(copies, outputs, strict=True):
        if copy.returncode:
            raise RunError(f"cannot copy a data directory: {''.join(output.splitlines()[:1])}")


def duplicate(workspace: Workspace, data: Path) -> Path:
    """Return a new copy of a stopped cluster. It must be frozen before the next one is made."""
    target = data.with_name(f"{data.name}-copy")
    _copy(workspace, [(data, target)])
    return target


def _segments(data: Path) -> list[Path]:
    return sorted(path for path in data.glob("pg_wal/*") if _SEGMENT_NAME.fullmatch(path.name))


def _next_segment(name: str, segment_bytes: int) -> str:
    per_log = 2**32 // segment_bytes
    log, segment = divmod(int(name[8:16], 16) * per_log + int(name[16:], 16) + 1, per_log)
    return f"{name[:8]}{log:08X}{segment:08X}"


@dataclass(frozen=True)
class Snapshot:
    data: Path
    last_segment: str
    segment_bytes: int


Snapshots = dict[SnapshotName, Snapshot]


def freeze(
    workspace: Workspace, arm: PlannedArm, data: Path, target: Path, *, keep: bool
) -> Snapshot:
    """Turn a cleanly stopped cluster into a snapshot, with only the WAL that a start reads."""
    _, control = workspace.run(arm.bindir / "pg_controldata", data)
    found = re.search(r"REDO WAL file:\s+(\w+)", control)
    if not found:
        raise RunError(f"cannot read the control file of arm {arm.name}: {control}")
    segment_bytes = (data / "pg_wal" / found[1]).stat().st_size
    # The checkpoint record may spill into the next segment.
    needed = (found[1], _next_segment(found[1], segment_bytes))
    for segment in _segments(data):
        if segment.name not in needed:
            segment.unlink()
    if keep:
        _copy(workspace, [(data, target)])
    else:
        data.rename(target)
    _flush(target)
    return Snapshot(target, _segments(target)[-1].name, segment_bytes)


def _flush(data: Path) -> None:
    """Write the large files out now, so that the kernel does not do so during a measurement."""
    for path in (*data.glob("base/*/*"), *_segments(data)):
        if path.stat().st_size > MB:
            with path.open("rb") as file:
                os.fdatasync(file.fileno())


class Slot:
    """A Slot is a place for one running cluster. All slots have paths of one length."""

    def __init__(self, workspace: Workspace, number: int) -> None:
        self._workspace = workspace
        self.data = workspace.clusters / f"slot-{number:03}"
        self._spare_wal = workspace.clusters / f"wal-{number:03}"
        self._spare_wal.mkdir()
        self._spares_made = 0
        self._most_segments = 0

    def empty(self) -> None:
        """Remove the cluster, but keep its WAL segments for the next one."""
        if self.data.exists():
            for segment in _segments(self.data):
                self._spares_made += 1
                segment.rename(self._spare_wal / str(self._spares_made))
            shutil.rmtree(self.data)

    def settle(self, snapshot: Snapshot, wal_bytes: int) -> None:
        self._lay_out_wal(snapshot, wal_bytes)
        _flush(self.data)

    def _lay_out_wal(self, snapshot: Snapshot, wal_bytes: int) -> None:
        """Give the server recycled segments, as one that has run for a while has.

        Without them a backend stalls to zero-fill and sync each new segment. Their old
        contents are never used: a cluster that crashes is thrown away.
        """
        name, size = snapshot.last_segment, snapshot.segment_bytes
        spares = [path for path in self._spare_wal.iterdir() if path.stat().st_size == size]
        count = math.ceil(wal_bytes / size)
        for _ in range(count):
            name = _next_segment(name, size)
            segment = self.data / "pg_wal" / name
            if spares:
                spares.pop().rename(segment)
                continue
            with segment.open("wb") as file:
                file.writelines(bytes(MB) for _ in range(size // MB))
            self._workspace.own(segment)
        # Each restore brings the snapshot's own segments along, so spares would pile up.
        self._most_segments = max(self._most_segments, count)
        for surplus in spares[self._most_segments - count :]:
            surplus.unlink()


def restore(workspace: Workspace, copies: list[tuple[Slot, Snapshot, int]]) -> None:
    """Replace each slot's cluster by a copy of its snapshot, with room for so many bytes of WAL."""
    processes.in_threads(Slot.empty, [slot for slot, _, _ in copies])
    _copy(workspace, [(snapshot.data, slot.data) for slot, snapshot, _ in copies])
    processes.in_threads(lambda copy: Slot.settle(*copy), copies)
