"""vmstat and iostat beside an arm that runs alone. Their output is only kept, not read."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal


def missing() -> list[str]:
    return [name for name in ("vmstat", "iostat") if not shutil.which(name)]


@contextmanager
def monitoring(workspace: Workspace, journal: Journal) -> Iterator[None]:
    """Each second, with the time in UTC."""
    device = [workspace.device.name] if workspace.device else ["-z"]
    commands = {"vmstat": ["-n", "-w", "-t", "1"], "iostat": ["-y", "-kx", "-t", *device, "1"]}
    variables = {"TZ": "UTC", "S_TIME_FORMAT": "ISO"}
    with ExitStack() as held:
        for name, arguments in commands.items():
            if program := shutil.which(name):
                output = held.enter_context(journal.raw_output(f"{name}.txt"))
                process = workspace.spawn([program, *arguments], output, variables=variables)
                held.callback(process.wait)
                held.callback(process.terminate)
        yield
