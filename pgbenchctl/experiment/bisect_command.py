"""This module writes the `bisect` command that looks for the commit between two runs' arms."""

import glob
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.request import gather
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ArmOptions, BuildOptions
from pgbenchctl.model.options.declaration import flag_of
from pgbenchctl.model.options.request import EXPERIMENT_FILE
from pgbenchctl.model.run import Arm

# A release has no repository, so its command leaves this variable to the shell.
CLONE = '"$POSTGRES"'
_RELEASE = re.compile(r"(\d+)(?:\.(\d+)|(beta|rc)(\d+))\b")


def _revision(arm: Arm) -> str | None:
    if arm.compiled and arm.compiled.source.commit:
        return None if arm.compiled.source.uncommitted_changes else arm.compiled.source.commit[:12]
    if found := _RELEASE.match(arm.version or ""):
        major, minor, stage, number = found.groups()
        return f"REL_{major}_{minor or stage.upper() + number}"
    return None


def _ends(old: Arm, new: Arm) -> list[str]:
    """Return the two ends as the shell should read them, or nothing if one is unknown."""
    good, bad = _revision(old), _revision(new)
    if not (good and bad) or good == bad:
        return []
    sources = (arm.compiled.source for arm in (new, old) if arm.compiled)
    places = (own.location for own in sources if own.kind in ("repository", "tree") and own.commit)
    repository = next(map(shlex.quote, places), CLONE)
    majors = {re.split(r"\D", arm.version or "")[0] for arm in (old, new)}
    if len(majors) > 1 and "://" not in repository:
        # The older one is on a branch of its own, and the search starts where that began.
        good = f"$(git -C {repository} merge-base {good} {bad})"
    return [f"{repository}@{good}", f"{repository}@{bad}"]


def _build_flags(build: BuildOptions) -> Iterator[str]:
    yield f"--cflags={build.cflags}" if build.cflags else f"--build={build.preset or 'def'}"
    for key in ("cc", "ldflags", "configure_args"):
        if value := getattr(build, key):
            yield f"{flag_of(key)}={value}"


def _own_flags(arm: ArmOptions, run: Path) -> Iterator[str]:
    """Yield what the arm has of its own in the run's file, since the commits replace its arms."""
    if arm.build:
        yield from _build_flags(arm.build)
    if arm.config:
        is_preset = arm.config in preset_names("pg_config")
        yield f"--config={arm.config if is_preset else run / arm.config}"
    if arm.initdb_args:
        yield f"--initdb-args={arm.initdb_args}"
    if arm.extension:
        yield f"--extension={run / arm.extension}"
    yield from (f"--set={name}={value}" for name, value in arm.set)
    yield from (f"--patch={run / patch}" for patch in arm.patches)


class BisectCommands:
    """BisectCommands repeat one run's experiment, between an older arm and one of its own."""

    def __init__(self, run: Path, old: Arm, new: Arm, inventories: list[str]) -> None:
        file, self._ends = run / EXPERIMENT_FILE, _ends(old, new)
        try:
            arms = gather({}, file).options.arms
        except InputError:
            arms, self._ends = [], []
        self._flags = [f"--file={file}", *(f"--inventory={path}" for path in inventories)]
        self._flags += [
            flag for arm in arms if arm.name == new.name for flag in _own_flags(arm, run)
        ]

    def for_test(self, test: str, clients: int | None) -> str | None:
        if not self._ends:
            return None
        flags = [*self._flags, f"--tests={glob.escape(test)}", f"--clients={clients or 1}"]
        return f"pgbenchctl bisect {' '.join(self._ends)} {shlex.join(flags)}"
