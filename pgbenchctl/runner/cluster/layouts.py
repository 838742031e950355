"""This module gives compiled arms a new code layout in each round.

Where functions fall in caches and branch predictors is worth a percent or two, and any patch moves
them. Linking again with random padding before each object file turns that bias into noise.
"""

import hashlib
import json
import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.codec import decode
from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.server import InstalledKeys
from pgbenchctl.runner.errors import RunError, blaming
from pgbenchctl.runner.host.workspace import Workspace


@dataclass(frozen=True)
class LinkKit:
    """A LinkKit holds what it takes to link a server again, or else the obstacle to that."""

    directory: str = ""
    command: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    paddings: tuple[str, ...] = ()
    obstacle: str | None = None


@dataclass(frozen=True)
class BuildRecord:
    """A BuildRecord is what the pg_build role leaves in a build's prefix."""

    seconds: float
    incremental: bool
    relink: LinkKit
    installed: InstalledKeys | None = None


def build_record(arm: PlannedArm) -> BuildRecord:
    text = (arm.bindir.parent / "pgbenchctl-build.json").read_bytes()
    return decode(BuildRecord, json.loads(text))


def why_not_relinked(plan: Plan, arm: PlannedArm) -> str | None:
    if not arm.compiled:
        return "it was not compiled here"
    return build_record(arm).relink.obstacle if plan.options.relink else "--no-relink was given"


def _link(arm: PlannedArm, target: Path, rng: random.Random) -> None:
    kit = build_record(arm).relink
    objects = set(kit.objects)
    command = []
    for word in kit.command:
        if word in objects:
            command.append(rng.choice(kit.paddings))
        command.append(word)
    target.unlink(missing_ok=True)
    try:
        subprocess.run(
            [*command, "-o", target],
            cwd=arm.bindir.parent / kit.directory,
            env={"PATH": os.environ.get("PATH", os.defpath), "TMPDIR": str(target.parent)},
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", b"").decode(errors="replace")[-500:] or error
        raise RunError(f"cannot relink arm {arm.name}: {said}", "add --no-relink") from None
    target.chmod(0o755)
    # Write it out now, so that the kernel does not do so during a measurement.
    with target.open("rb") as file:
        os.fdatasync(file.fileno())


class Layouts:
    """Arms of one build share a layout, unless they are the twins of an A/A test."""

    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._plan = plan
        self._programs: dict[tuple[Path, int], Path] = {}
        self._hashes: dict[tuple[Path, int], str] = {}
        for arm in plan.arms:
            if not why_not_relinked(plan, arm) and (arm.bindir, arm.twin) not in self._programs:
                # The server finds its libraries and data files beside itself.
                prefix = workspace.directory(f"layout-{len(self._programs):03}")
                for name in ("lib", "share"):
                    (prefix / name).symlink_to(arm.bindir.parent / name)
                bindir = workspace.directory(f"{prefix.name}/bin")
                self._programs[arm.bindir, arm.twin] = bindir / "postgres"

    def draw(self, round_number: int) -> None:
        """Link the servers anew for this round."""
        self._hashes = {}
        for arm in self._plan.arms_in_turn(round_number):
            key = arm.bindir, arm.twin
            if key in self._programs and key not in self._hashes:
                rng = self._plan.random("layout", round_number, arm.id)
                with blaming(arm):
                    _link(arm, self._programs[key], rng)
                self._hashes[key] = hashlib.sha256(self._programs[key].read_bytes()).hexdigest()

    def program(self, arm: PlannedArm) -> Path | None:
        """Return this round's relinked server, or None if the arm runs its own."""
        return self._programs[arm.bindir, arm.twin] if self.identity(arm) else None

    def identity(self, arm: PlannedArm) -> str | None:
        return self._hashes.get((arm.bindir, arm.twin), "")[:16] or None
