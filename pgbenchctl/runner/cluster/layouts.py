"""A new code layout for compiled arms in each round.

Where functions fall in caches and branch predictors is worth a percent or two, and any patch moves
them. Linking again with random padding before each object file turns that bias into noise.
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import subprocess
from pathlib import Path

from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.plan import Arm, Json, Plan


def build_record(arm: Arm) -> Json:
    """What the pg_build role left in the prefix."""
    return dict(json.loads((arm.bindir.parent / "pgbenchctl-build.json").read_bytes()))


def why_not_relinked(plan: Plan, arm: Arm) -> str | None:
    if not arm.compiled:
        return "it was not compiled here"
    obstacle: str | None = build_record(arm)["relink"].get("obstacle")
    return obstacle if plan.relink else "--no-relink was given"


def _link(arm: Arm, target: Path, rng: random.Random) -> None:
    kit = build_record(arm)["relink"]
    objects = set(kit["objects"])
    command = []
    for word in kit["command"]:
        command += [rng.choice(kit["paddings"]), word] if word in objects else [word]
    target.unlink(missing_ok=True)
    try:
        subprocess.run(
            [*command, "-o", target],
            cwd=arm.bindir.parent / kit["directory"],
            env={"PATH": os.environ.get("PATH", os.defpath), "TMPDIR": str(target.parent)},
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", b"").decode(errors="replace")[-500:] or error
        raise RunError(f"cannot relink arm {arm.name}: {said}", "add --no-relink") from None
    target.chmod(0o755)
    # Now, so that the kernel does not do it mid-measurement.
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
        self._hashes = {}
        for arm in self._plan.arms_in_turn(round_number):
            key = arm.bindir, arm.twin
            if key in self._programs and key not in self._hashes:
                _link(arm, self._programs[key], self._plan.random("layout", round_number, arm.id))
                self._hashes[key] = hashlib.sha256(self._programs[key].read_bytes()).hexdigest()

    def program(self, arm: Arm) -> Path | None:
        """This round's server, if it is not the one that was built."""
        return self._programs[arm.bindir, arm.twin] if self.identity(arm) else None

    def identity(self, arm: Arm) -> str | None:
        return self._hashes.get((arm.bindir, arm.twin), "")[:16] or None
