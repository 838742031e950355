"""Fetches a host's files as they appear, through the connection that Ansible left open.

A playbook for each look would disturb the measurement. This starts one process there, once.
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
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgbenchctl.model.errors import SweepError
from pgbenchctl.results.files import write_whole
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.runner import outbox

# The program arrives with the request, so it needs no file and always matches this release.
_BOOTSTRAP = (
    "import json, sys; request = json.loads(input()); exec(request['program']); main(request)"
)


def _command(python: str, control_path: str | None) -> list[str]:
    if not control_path:
        return [sys.executable, "-I", "-c", _BOOTSTRAP]
    # With no connection to share, it fails instead of making one.
    shared = ["-F", os.devnull, "-S", control_path, "-o", "ProxyCommand=false", "-T"]
    return ["ssh", *shared, "host", shlex.join([python, "-I", "-c", _BOOTSTRAP])]


class LostError(SweepError):
    """The channel ended before the runner did."""


class Channel:
    def __init__(self, files: HostFiles, place: dict[str, Any], control_path: str | None) -> None:
        self._files = files
        self._plan = files.latest
        self._unread = bytearray()
        # Of ssh, a login script or Python itself.
        self._last_words = ""
        # Whether it has sent all that the host had when we asked.
        self.caught_up = False
        self.ended = False
        request = {
            "program": Path(outbox.__file__).read_text(),
            "plan": f"{place['directory']}/{self._plan.name}",
            "mount_point": place["mount_point"],
            "last_seen_on": files.mount_point,
            "fetched": files.digests(),
        }
        # In a session of its own, out of the reach of Ctrl-C.
        self._process = subprocess.Popen(
            _command(place["python"], control_path),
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

    def _handle(self, message: dict[str, Any]) -> None:
        if "problem" in message:
            raise LostError(message["problem"])
        if "file" in message:
            self._store(message["file"], message["content"], message["sha256"])
            return
        if "ended" in message:
            # Read back from our disk: once this is noted, the host's copy may be removed.
            if message["ended"].items() - self._files.digests().items():
                raise LostError("the fetched files do not match the host's")
            self.ended = True
        self.caught_up = True
        self._files.save_contact(replace(self._files.contact, ended=self.ended, problem=None))

    def read(self) -> None:
        """Take in what has arrived. It blocks unless `select` found something."""
        arrived = os.read(self.fileno(), 2**20)
        if not arrived:
            raise LostError(
                "the connection was lost" + f": {self._last_words}" * bool(self._last_words)
            )
        self._unread += arrived
        if b"\n" in arrived:
            *lines, self._unread = self._unread.split(b"\n")
            prefix = outbox.PREFIX.encode()
            try:
                for line in filter(bytearray.strip, lines):
                    ours = line.startswith(prefix)
                    self._last_words = "" if ours else line.decode(errors="replace").strip()[:200]
                    if ours:
                        self._handle(json.loads(line.removeprefix(prefix)))
            except (ValueError, KeyError, zlib.error):
                raise LostError("a file arrived damaged") from None

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()
