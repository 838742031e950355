"""This module says how to go on when the disk of a run directory is full."""

import errno
import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.manifest import Manifest

BISECTION_FILE = "bisection.json"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
START_AGAIN = "free some space there, or choose another --out; then give the command again"


class DiskFullError(SweepError):
    """The disk of a run directory is full. What was written before is whole."""


def _command_of(run: Path) -> str | None:
    return decode(Manifest, json.loads((run / "run.json").read_bytes())).command


def _how_to_go_on(path: Path) -> str:
    """Return what to do when a file of a run or a bisection could not be written."""
    for folder in path.parents:
        name = shlex.quote(str(folder))
        if (folder.parent / BISECTION_FILE).exists():
            continue
        is_started = any(folder.glob("hosts/*/plan-*")) and (folder / "run.json").exists()
        if is_started and (command := _command_of(folder)):
            return (
                f"free some space there; then `pgbenchctl cancel {name}` clears the host, and "
                f"{command} can be given again"
            )
        if is_started or (folder / BISECTION_FILE).exists():
            return (
                f"nothing that was measured is lost. Free some space there, or move {name} to "
                f"another disk; then `pgbenchctl resume {name}`, or its new path, goes on"
            )
    return START_AGAIN


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """Turn a lack of room while the path is written into an error that says how to go on."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise DiskFullError(f"cannot write {path}: {error.strerror}", _how_to_go_on(path)) from None
