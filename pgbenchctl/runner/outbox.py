"""The outbox sends a plan's files to the controller as they appear, one JSON message a line.

It is a program of its own, with no imports of ours, and runs as the user who logged in. Between
messages it sleeps, so that watching takes nothing from the measurement. It changes no file.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import hashlib
import json
import os
import select
import sys
import zlib
from pathlib import Path

# A login script may print lines of its own.
PREFIX = "pgbenchctl "
_POLL_SECONDS = 0.2


def _send(**message: object) -> None:
    print(f"\n{PREFIX}{json.dumps(message)}", flush=True)


def _is_running(plan: Path) -> bool:
    try:
        with (plan.parent / "runner.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _names(plan: Path) -> list[str]:
    """List the files so that samples follow what they refer to, and the status comes last."""
    files = (path for path in plan.rglob("*") if path.is_file() and path.suffix != ".partial")
    names = [str(path.relative_to(plan)) for path in files]
    return sorted(
        names, key=lambda name: (name == "status.json", name.startswith("samples/"), name)
    )


def _send_news(plan: Path, fetched: dict[str, str], names: list[str]) -> None:
    for name in names:
        content = (plan / name).read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        if fetched.get(name) != digest:
            packed = base64.b64encode(zlib.compress(content, 1)).decode()
            _send(file=name, sha256=digest, content=packed)
            fetched[name] = digest


def _is_news(name: str, fetched: dict[str, str]) -> bool:
    """Logs wait for the end, and only two files change once they are written."""
    changes = name in ("status.json", "conditions.json")
    return changes or not (name in fetched or name.endswith(".log"))


def _last_change(plan: Path) -> int:
    """Return the directory's time, which will do: after each commit a file is renamed into it."""
    return plan.stat().st_mtime_ns


def _keep_away(plan: Path, allowed: set[int]) -> None:
    """Keep off the core that a single client shares with its backend, once that is chosen."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        core = json.loads((plan / "facts.json").read_bytes())["core"]
        os.sched_setaffinity(0, {min(allowed - {core["cpu"], *core["siblings"]})})


def _follow(plan: Path, fetched: dict[str, str]) -> None:
    seen, allowed = None, os.sched_getaffinity(0)
    while _is_running(plan):
        changed = _last_change(plan)
        if changed != seen:
            seen = changed
            _keep_away(plan, allowed)
            _send_news(plan, fetched, [name for name in _names(plan) if _is_news(name, fetched)])
            _send(running=True)
        # The controller writes nothing more, so input means that it has gone.
        if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            return
    names = []
    if plan.exists():
        # rglob would pass over a directory that it may not read, as if it were empty.
        next(plan.iterdir(), None)
        names = _names(plan)
    _send_news(plan, fetched, names)
    _send(ended={name: fetched[name] for name in names})


def main(
    directory: str, mount_point: str | None, last_seen_on: str | None, fetched: dict[str, str]
) -> None:
    """Send the files of a plan's directory, but for those whose hashes are in `fetched`."""
    with contextlib.suppress(OSError):
        os.nice(19)
    plan = Path(directory)
    # Without its disk, a run would look as if it were gone.
    if not mount_point and not os.path.lexists(plan.parent):
        mount_point = last_seen_on
    if mount_point and not os.path.ismount(mount_point):
        _send(problem=f"its storage is not mounted on {mount_point}")
        return
    try:
        _follow(plan, fetched)
    except BrokenPipeError:
        os._exit(0)
    except PermissionError as error:
        _send(problem=f"only the user who started the run may read {error.filename}")
    except OSError as error:
        _send(problem=str(error))
