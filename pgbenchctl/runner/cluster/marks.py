"""An instrumented server marks each function that it runs while a test is being timed.

All its processes share a file for each binary, with a byte for each few bytes of code. The library
that writes them is in the pg_build role's reach/instrumenting.py.
"""

import mmap
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.runner.cluster.mirrors import instrumented_program
from pgbenchctl.runner.host.workspace import Workspace

BYTES_PER_MARK = 8
LIBRARY = "pgbenchctl-marks.so"
_SWITCH = "timed"


class Marks:
    def __init__(self, workspace: Workspace, arm: PlannedArm) -> None:
        self.program = instrumented_program(workspace, arm)
        self._directory = workspace.directory(f"marks-{arm.id}")
        self.variables = {
            "LD_PRELOAD": str(Path(arm.instrumented[-1], LIBRARY)),
            "PGBENCHCTL_MARKS": str(self._directory),
        }
        switch = self._directory / _SWITCH
        switch.write_bytes(b"\0")
        workspace.own(switch)
        with switch.open("r+b") as file:
            # The server marks functions only while this byte is set.
            self.switch = mmap.mmap(file.fileno(), 1)

    def take(self) -> set[tuple[str, int]]:
        """Return each mark's binary and number, and clear them all."""
        taken = set()
        for path in self._directory.iterdir():
            if path.name != _SWITCH and path.stat().st_size:
                with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as marks:
                    for number in [found.start() for found in re.finditer(b"\1", marks)]:
                        taken.add((path.name, number))
                        marks[number] = 0
        return taken


@contextmanager
def marking(marks: Iterable[Marks | None], on: bool) -> Iterator[None]:
    """Count the block as timed, or as untimed, on those of the servers that have marks."""
    switches = [(own.switch, own.switch[0]) for own in marks if own]
    for switch, _ in switches:
        switch[0] = on
    try:
        yield
    finally:
        for switch, earlier in switches:
            switch[0] = earlier
