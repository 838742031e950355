"""A key stands for all that shapes a snapshot. Two loads with one key leave the same data."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from pgbenchctl.model.codec import encode
from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.runner.host.workspace import Workspace

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

_ABSOLUTE_PATH = re.compile(r"(?<![\w$])/[^\s,:\"']+")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(encode(parts), sort_keys=True).encode()).hexdigest()


def fingerprint(paths: Iterable[str | Path]) -> str:
    """Return a hash of the names, sizes and times of these files, and of the files below them."""
    found = []
    for path in map(str, paths):
        below = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
        for file in filter(os.path.isfile, (path, *below)):
            stat = os.stat(file)  # noqa: PTH116, since pathlib is slow for thousands of files
            found.append((file, stat.st_size, stat.st_mtime_ns))
    return digest(sorted(found))


def _sources(directory: "Traversable") -> Iterator[bytes]:
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()


@cache
def _own_code() -> str:
    """Return a hash of the runner, since another release may load other data."""
    return hashlib.sha256(b"".join(_sources(resources.files("pgbenchctl")))).hexdigest()


def _files_of(workspace: Workspace, arm: PlannedArm) -> list[str | Path] | None:
    """Return the files that the arm's server may run or read, or None if they are unknown."""
    knows_own, own = workspace.run(arm.bindir / "pg_config", "--pkglibdir", "--sharedir")
    knows_shared, shared = workspace.run("ldd", arm.bindir / "postgres")
    if not (knows_own and knows_shared):
        return None
    files: list[str | Path] = [arm.bindir / "postgres", arm.bindir / "initdb", *own.splitlines()]
    if arm.installed_extension:
        files.append(arm.installed_extension.directory)
    for name, value in arm.values.items():
        if name.endswith(("_libraries", "_library_path", "_control_path")):
            named = _ABSOLUTE_PATH.findall(value)
            files += [*named, *(f"{path}.so" for path in named)]
    return files + _ABSOLUTE_PATH.findall(shared)


def arm_key(plan: Plan, workspace: Workspace, arm: PlannedArm) -> str | None:
    """Return the part of a key that comes from the arm, or None if it must load its own data."""
    # With a fresh load for the twin, an A/A test shows any luck in the cached one.
    if arm.twin or not (files := _files_of(workspace, arm)):
        return None
    settings = {name: value for name, value in arm.values.items() if plan.shapes_a_load(name)}
    of_the_arm = fingerprint(files), arm.initdb_args, arm.loads_extension, settings
    return digest(_own_code(), workspace.user, plan.data_stream(), of_the_arm)
