"""vmstat and iostat run beside an arm that is alone. Their output is kept, but not read."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal


def missing() -> list[str]:
    return [name for name in ("vmstat", "iostat") if not shutil.which(name)]


@contextmanager
def monitoring(workspace: Workspace, journal: Journal) -> Iterator[None]:
    """Have the monitors print a line each second, with the time in UTC, during the block."""
    devices = [device.name for device in workspace.devices] or ["-z"]
    commands = {"vmstat": ["-n", "-w", "-t", "1"], "iostat": ["-y", "-kx", "-t", *devices, "1"]}
    variables = {"TZ": "UTC", "S_TIME_FORMAT": "ISO"}
    with ExitStack() as held:
        for name, arguments in commands.items():
            if program := shutil.which(name):
                output = held.enter_context(journal.raw_output(f"{name}.txt"))
                process = workspace.spawn([program, *arguments], output, variables=variables)
                held.callback(process.wait)
                held.callback(process.terminate)
        yield
