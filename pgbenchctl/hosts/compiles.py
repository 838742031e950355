"""This module reads how far a host's compile has got, while Ansible waits for its end."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from pgbenchctl.hosts.channel import command_on
from pgbenchctl.hosts.events import Listener
from pgbenchctl.model.codec import decode

_PAUSE_SECONDS = 3


@dataclass(frozen=True)
class CompileProgress:
    """CompileProgress is the content of the file that the pg_build role keeps."""

    log: str
    # This share of the files is compiled. It is 0 while configure runs.
    share: float
    seconds_left: float | None


def _read(file: str, control_path: str | None) -> CompileProgress | None:
    command = command_on(control_path, ["cat", "--", file])
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PAUSE_SECONDS
        )
        # A login script may print something first.
        return decode(CompileProgress, json.loads(done.stdout.rpartition(b"\n")[2]))
    except (subprocess.TimeoutExpired, ValueError):
        return None


class CompileWatch:
    """A CompileWatch reports the progress of the host that is furthest behind."""

    def __init__(self, listener: Listener, report: Callable[[str, CompileProgress], None]) -> None:
        self._listener, self._report = listener, report
        self._looked = time.monotonic()

    def look(self) -> None:
        """Look at the hosts, unless that was done a moment ago."""
        listener = self._listener
        if time.monotonic() - self._looked < _PAUSE_SECONDS or not listener.is_compiling:
            return
        found = (
            _read(file, listener.path_of(host, "control_path"))
            for host in listener.outcome.finished
            if (file := listener.path_of(host, "progress_file"))
        )
        if progress := min(filter(None, found), key=lambda own: own.share, default=None):
            self._report(listener.task, progress)
        self._looked = time.monotonic()
