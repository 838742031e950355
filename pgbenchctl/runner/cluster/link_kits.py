"""This module reads what the pg_build role keeps for relinking a server and its modules."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from pgbenchctl.model.codec import decode
from pgbenchctl.model.plan import Plan, PlannedArm, own_scripts, own_setups
from pgbenchctl.model.server import InstalledKeys


@dataclass(frozen=True)
class LinkKit:
    """A LinkKit holds what it takes to link a binary again, or else the obstacle to that."""

    directory: str = ""
    command: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    paddings: tuple[str, ...] = ()
    obstacle: str | None = None
    # A module has these two: the hash of its code, and the name of its source's directory.
    code: str = ""
    source: str = ""


@dataclass(frozen=True, kw_only=True)
class ModuleRecord:
    # The keys are the libraries' paths within the server's install.
    module_kits: dict[str, LinkKit] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class BuildRecord(ModuleRecord):
    """A BuildRecord is what the pg_build role leaves in a build's prefix."""

    seconds: float
    incremental: bool
    relink: LinkKit
    installed: InstalledKeys | None = None


@cache
def _build_record(prefix: Path) -> BuildRecord:
    return decode(BuildRecord, json.loads((prefix / "pgbenchctl-build.json").read_bytes()))


def _within(directory: Path | str, kit: LinkKit) -> LinkKit:
    return replace(kit, directory=str(Path(directory, kit.directory)))


def server_kit(arm: PlannedArm) -> LinkKit:
    return _within(arm.bindir.parent, build_record(arm).relink)


def build_record(arm: PlannedArm) -> BuildRecord:
    return _build_record(arm.bindir.parent)


def why_not_relinked(plan: Plan, arm: PlannedArm) -> str | None:
    if not arm.compiled:
        return "it was not compiled here"
    return build_record(arm).relink.obstacle if plan.options.relink else "--no-relink was given"


def _may_be_loaded(plan: Plan, path: str, kit: LinkKit, setup_text: str) -> bool:
    """Tell if the SQL or a config may load one of the server's own modules."""
    scripts, name = own_scripts(plan.suite), Path(path).stem
    has_sql = bool(scripts or setup_text)
    if (has_sql and name == "plpgsql") or any(
        own.kind == "archive" for own in own_setups(plan.suite)
    ):
        return True
    values = [value for arm in plan.arms for value in arm.values.values()]
    words = re.findall(r"\w+", "\n".join([setup_text, *scripts.values(), *values]).lower())
    return not {name, kit.source}.isdisjoint(words)


def differing_modules(plan: Plan, arm: PlannedArm, setup_text: str) -> dict[str, LinkKit]:
    """Return by path the arm's modules that differ and may run, and its extension's libraries."""
    kits = {}
    others = [build_record(other).module_kits for other in plan.arms if other.compiled]
    for path, kit in build_record(arm).module_kits.items() if arm.compiled else ():
        # A build of an earlier release has no kits, and one side alone must not be relinked.
        differs = any(own.get(path, LinkKit()).code != kit.code for own in others if own)
        if differs and _may_be_loaded(plan, path, kit, setup_text):
            kits[path] = _within(arm.bindir.parent, kit)
    if extension := arm.installed_extension:
        record = json.loads(Path(extension.directory, "pgbenchctl-extension.json").read_bytes())
        for path, kit in decode(ModuleRecord, record).module_kits.items():
            kits[path] = _within(extension.directory, kit)
    return kits
