"""This module gives compiled servers and modules a new code layout in each round.

Where functions fall in caches and branch predictors is worth a percent or two, and any patch moves
them. Linking again with random padding before each object file turns that bias into noise.
"""

import hashlib
import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.runner.cluster.link_kits import (
    LinkKit,
    differing_modules,
    server_kit,
    why_not_relinked,
)
from pgbenchctl.runner.cluster.mirrors import mirror_of
from pgbenchctl.runner.errors import RunError, blaming
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.host.workspace import Workspace


def _link(arm: PlannedArm, kit: LinkKit, target: Path, rng: random.Random) -> None:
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
            cwd=kit.directory,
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


@dataclass
class _Install:
    """An _Install is a mirror of an arm's files, some of which change in each round."""

    program: Path
    # These files are linked in each round.
    kits: dict[Path, LinkKit]
    # This is the hash of them all. It is None until they have been linked.
    identity: str | None = None


def _install(plan: Plan, workspace: Workspace, arm: PlannedArm, setup_text: str) -> _Install | None:
    modules = differing_modules(plan, arm, setup_text) if plan.options.relink else {}
    mirror = mirror_of(arm, workspace.clusters / f"layout-{arm.id}")
    kits = {mirror.place / path: kit for path, kit in modules.items() if not kit.obstacle}
    if not why_not_relinked(plan, arm):
        kits[mirror.program] = server_kit(arm)
    if not kits:
        return None
    workspace.directory(mirror.place.name)
    mirror.fill(arm.installed_extension.directory if arm.installed_extension else None, kits)
    return _Install(mirror.program, kits)


class Layouts:
    """Arms of one build share a layout, unless they are the twins of an A/A test."""

    def __init__(self, plan: Plan, workspace: Workspace, setup_text: str) -> None:
        self._plan = plan
        self._installs: dict[object, _Install | None] = {}
        for arm in plan.arms:
            if arm.code not in self._installs:
                self._installs[arm.code] = _install(plan, workspace, arm, setup_text)

    def draw(self, round_number: int) -> None:
        """Link the servers and modules anew for this round."""
        arms = {arm.code: arm for arm in self._plan.arms_in_turn(round_number)}
        processes.in_threads(lambda arm: self._draw_for(arm, round_number), list(arms.values()))

    def _draw_for(self, arm: PlannedArm, round_number: int) -> None:
        if install := self._installs[arm.code]:
            rng, digest = self._plan.random("layout", round_number, arm.id), hashlib.sha256()
            for target, kit in install.kits.items():
                with blaming(arm):
                    _link(arm, kit, target, rng)
                digest.update(target.read_bytes())
            install.identity = digest.hexdigest()[:16]

    def program(self, arm: PlannedArm) -> Path | None:
        """Return this round's server, or None if the arm runs its own."""
        install = self._installs[arm.code]
        return install.program if install and install.identity else None

    def identity(self, arm: PlannedArm) -> str | None:
        install = self._installs[arm.code]
        return install.identity if install else None
