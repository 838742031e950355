"""This module makes one run of the role: it plans, and then applies."""

import fcntl
import os
from contextlib import ExitStack
from typing import Any

from ..bench_common import programs
from ..bench_common.errors import RefusedError, TaskError
from .applying import apply
from .formatting import PACKAGES
from .planning import Plan
from .request import parse_request


def provision(params: dict[str, Any], pretend: bool) -> tuple[list[str], list[str]]:
    """Return the changes and the notices."""
    if os.geteuid() != 0:
        raise RefusedError("only root can inspect and format a disk", "run the role with become")
    with ExitStack() as held:
        held.callback(os.umask, os.umask(0o022))
        try:
            request = parse_request(params)
            # Two runs at once would both find the device blank. Locking this creates no file.
            lock = os.open(request.fstab.parent, os.O_RDONLY)
            held.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            plan = Plan(request)
            changes, notices = plan.changes(), plan.notices()
        except RefusedError:
            raise
        except (TaskError, OSError, ValueError, KeyError) as error:
            raise RefusedError(
                f"cannot tell whether {params['device']} is safe to use: {error}",
                "check the device, and that the host has util-linux, /proc and /sys",
            ) from None
        if changes and not pretend:
            if plan.format and not programs.find(f"mkfs.{request.filesystem}"):
                raise RefusedError(
                    f"mkfs.{request.filesystem} is not installed",
                    f"install {PACKAGES[request.filesystem]}",
                )
            apply(plan)
    return changes, notices
