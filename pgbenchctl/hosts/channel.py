"""A channel fetches a host's files as they appear, through the connection that Ansible left open.

A playbook for each look would disturb the measurement, so it starts one process there, once.
"""

import base64
import hashlib
import json
import os
import shlex
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pgbenchctl.hosts.playbooks import RunPlace
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import SweepError
from pgbenchctl.results.files import write_whole
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.runner import outbox

# The program arrives with the request, so it needs no file and always matches this release.
_BOOTSTRAP = (
    "import json, sys; request = json.loads(input()); exec(request.pop('program')); main(**request)"
)


def command_on(control_path: str | None, words: list[str]) -> list[str]:
    """Return the command that runs these words on a host, which may be this machine."""
    if not control_path:
        return words
    # If there is no connection to share, this ssh fails instead of making one.
    shared = ["-F", os.devnull, "-S", control_path, "-o", "ProxyCommand=false", "-T"]
    return ["ssh", *shared, "host", shlex.join(words)]


class LostError(SweepError):
    """The channel ended before the runner did."""


@dataclass(frozen=True)
class _Message:
    """A _Message is one line from the runner's outbox. An empty one says that the runner lives."""

    problem: str | None = None
    # These three bring one file. Its content is compressed, in base64.
    file: str | None = None
    content: str = ""
    sha256: str = ""
    # Once the runner has ended, this has the hashes of all its files.
    ended: dict[str, str] | None = None


class Channel:
    def __init__(self, files: HostFiles, place: RunPlace, control_path: str | None) -> None:
        self._files = files
        self._plan = files.latest
        self._unread = bytearray()
        # This is the last line from ssh, a login script or Python itself, which may explain a loss.
        self._stray_line = ""
        # This becomes True when we have all that the host had when we asked.
        self.caught_up = False
        self.ended = False
        request = {
            "program": Path(outbox.__file__).read_text(),
            "directory": f"{place.directory}/{self._plan.name}",
            "mount_point": place.mount_point,
            "last_seen_on": files.mount_point,
            "fetched": files.digests(),
        }
        python = place.python if control_path else sys.executable
        # A session of its own keeps it out of the reach of Ctrl-C.
        self._process = subprocess.Popen(
            command_on(control_path, [python, "-I", "-c", _BOOTSTRAP]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def fileno(self) -> int:
        assert self._process.stdout
        return self._process.stdout.fileno()

    def _store(self, name: str, packed: str, digest: str) -> None:
        content = zlib.decompress(base64.b64decode(packed))
        inside = not name.startswith("/") and ".." not in Path(name).parts
        if not inside or hashlib.sha256(content).hexdigest() != digest:
            raise ValueError(name)
        write_whole(self._plan / name, content)

    def _handle(self, message: _Message) -> None:
        if message.problem:
            raise LostError(message.problem)
        if message.file is not None:
            self._store(message.file, message.content, message.sha256)
            return
        if message.ended is not None:
            # The files are read back from our disk, because the host's copy may be removed next.
            if message.ended.items() - self._files.digests().items():
                raise LostError("the fetched files do not match the host's")
            self.ended = True
        self.caught_up = True
        self._files.save_contact(replace(self._files.contact, ended=self.ended, problem=None))

    def _read_line(self, line: bytearray) -> None:
        prefix = outbox.PREFIX.encode()
        if not line.startswith(prefix):
            self._stray_line = line.decode(errors="replace").strip()[:200]
            return
        self._stray_line = ""
        try:
            self._handle(decode(_Message, json.loads(line.removeprefix(prefix))))
        except (ValueError, zlib.error):
            raise LostError("a file arrived damaged") from None

    def read(self) -> None:
        """Take in what has arrived. This blocks unless `select` has found something."""
        arrived = os.read(self.fileno(), 2**20)
        if not arrived:
            cause = f": {self._stray_line}" if self._stray_line else ""
            raise LostError(f"the connection was lost{cause}")
        self._unread += arrived
        if b"\n" in arrived:
            *lines, self._unread = self._unread.split(b"\n")
            for line in filter(bytearray.strip, lines):
                self._read_line(line)

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()
