"""This module installs the last release, so that a benchmark can take turns with it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.support import PGBENCHCTL, SMALLEST, Sweep, open_directory, sweep

_LAST_RELEASE = "ff91e8b"
_CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Release:
    name: str
    program: tuple[str, ...]

    def sweep(self, runs: Path, *arguments: str) -> Sweep:
        return sweep(runs, *arguments, program=self.program)


CURRENT = Release("current", (PGBENCHCTL,))


@cache
def last_release() -> Release:
    """Return it with a cache of its own. Both are kept, in PGBENCHCTL_LAST_RELEASE if set."""
    usual = Path(tempfile.gettempdir(), f"pgbenchctl-{_LAST_RELEASE}")
    place = Path(os.environ.get("PGBENCHCTL_LAST_RELEASE") or usual)
    program = place / ".venv/bin/pgbenchctl"
    if not program.exists():
        place.mkdir(mode=0o755, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", _LAST_RELEASE], cwd=_CHECKOUT)
        subprocess.run(["tar", "-x"], input=archive, cwd=place, check=True)
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "-q", "venv", "--python", sys.executable], cwd=place, check=True)
        install = ["pip", "install", "--python", ".venv/bin/python", "--editable", "."]
        subprocess.run([uv, "-q", *install], cwd=place, check=True)
    release = Release(_LAST_RELEASE, ("env", f"PGBENCHCTL_CACHE_DIR={place}/cache", str(program)))
    with open_directory() as scratch:
        release.sweep(scratch, "17.10", "18.4", *SMALLEST)
    return release


def in_turns(runs: int, last_release_runs: int | None = None) -> Iterator[Release]:
    """Yield the current code so often, with the last release's turns spread evenly between."""
    every = runs // (last_release_runs or runs)
    for number in range(runs):
        yield CURRENT
        if number % every == every // 2:
            yield last_release()
