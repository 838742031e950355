"""This module creates data directories, and freezes them as snapshots."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.suite.base import SnapshotName
from pgbenchctl.model.units import MB
from pgbenchctl.runner.cluster.server import ARM_CONF, SUPERUSER
from pgbenchctl.runner.errors import RefusedError, RunError, blaming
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


def _initdb_arguments(workspace: Workspace, arm: PlannedArm) -> list[str]:
    options = [f"--username={SUPERUSER}", "--auth-local=trust", "--auth-host=reject", "--no-sync"]
    # Checksums are on by default only from 18, and only 18 has a flag to turn them off.
    extra = list(arm.initdb_args)
    if _NO_CHECKSUMS not in extra:
        options.append("--data-checksums")
    elif _NO_CHECKSUMS not in workspace.run(arm.bindir / "initdb", "--help")[1]:
        extra.remove(_NO_CHECKSUMS)
    return [*options, "--encoding=UTF8", "--locale=C", *extra]


def initdb(workspace: Workspace, arms: list[PlannedArm]) -> None:
    """Make an empty cluster for each arm, all at once. Each is named by its arm's id."""
    commands: list[list[str | Path]] = [
        [
            arm.bindir / "initdb",
            "-D",
            workspace.clusters / arm.id,
            *_initdb_arguments(workspace, arm),
        ]
        for arm in arms
    ]
    for arm, (succeeded, output) in zip(arms, workspace.run_all(commands), strict=True):
        if not succeeded:
            lines = [
                own for own in output.splitlines() if re.search("error|FATAL|hint|option", own)
            ]
            with blaming(arm):
                raise RefusedError(
                    f"initdb failed for arm {arm.name}:\n" + ("\n".join(lines) or output),
                    _initdb_hint(list(arm.initdb_args)),
                )
        with (workspace.clusters / arm.id / "postgresql.conf").open("a") as conf:
            conf.write(f"include '{ARM_CONF}'\n")


def copy(workspace: Workspace, pairs: list[tuple[Path, Path]], *, may_share: bool = True) -> None:
    """Copy each source to its target, all at once. A file that the target has is left alone.

    If it may, a copy shares its blocks with the source. Each first write then costs a new block.
    """
    reflink = "--reflink=auto" if may_share else "--reflink=never"
    command = ["cp", "--archive", reflink, "--update", "--no-target-directory"]
    for succeeded, output in workspace.run_all([[*command, *pair] for pair in pairs]):
        if not succeeded:
            raise RunError(f"cannot copy a data directory: {''.join(output.splitlines()[:1])}")


def duplicate(workspace: Workspace, data: Path) -> Path:
    """Return a new copy of a stopped cluster. It must be frozen before the next one is made."""
    target = data.with_name(f"{data.name}-copy")
    copy(workspace, [(data, target)])
    return target


def segments(data: Path) -> list[Path]:
    return sorted(path for path in data.glob("pg_wal/*") if _SEGMENT_NAME.fullmatch(path.name))


def next_segment(name: str, segment_bytes: int) -> str:
    per_log = 2**32 // segment_bytes
    log, segment = divmod(int(name[8:16], 16) * per_log + int(name[16:], 16) + 1, per_log)
    return f"{name[:8]}{log:08X}{segment:08X}"


@dataclass(frozen=True)
class Snapshot:
    data: Path
    last_segment: str
    segment_bytes: int

    @classmethod
    def at(cls, data: Path) -> "Snapshot":
        last = segments(data)[-1]
        return cls(data, last.name, last.stat().st_size)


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
    needed = (found[1], next_segment(found[1], segment_bytes))
    for segment in segments(data):
        if segment.name not in needed:
            segment.unlink()
    if keep:
        copy(workspace, [(data, target)])
    else:
        data.rename(target)
    flush(target)
    return Snapshot.at(target)


def flush(data: Path) -> None:
    """Write the large files out now, so that the kernel does not do so during a measurement."""
    for path in (*data.glob("base/*/*"), *segments(data)):
        if path.stat().st_size > MB:
            with path.open("rb") as file:
                os.fdatasync(file.fileno())
