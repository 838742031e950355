"""One pgbench, one psql and one pg_restore serve all arms. This module finds and runs them."""

import os
import re
import signal
import subprocess
from operator import itemgetter
from pathlib import Path
from typing import IO

from pgbenchctl.model.plan import Plan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.cluster.sql import RUNNING_TIMEOUTS
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.workspace import Workspace

_PROGRAMS = ("pgbench", "psql", "pg_restore")


class Tools:
    """The tools are those of the first of the newest arms, since they work with older servers."""

    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self.workspace = workspace
        self.directory = workspace.directory("client")
        # Programs run here, and find the data files by name.
        self.data = workspace.directory("data")
        candidates = []
        for arm in plan.arms:
            if all(os.access(arm.bindir / name, os.X_OK) for name in _PROGRAMS):
                printed = workspace.run(arm.bindir / "pgbench", "--version")[1]
                if found := re.search(r"\(PostgreSQL\) ((\d+)\.?(\d*)\S*)", printed):
                    candidates.append(((int(found[2]), int(found[3] or 0)), found[1], arm.bindir))
        if not candidates:
            raise RefusedError(
                f"no arm's bin directory has {', '.join(_PROGRAMS)}",
                "install PostgreSQL's client programs there, or add a release as an arm",
            )
        (self.major, _), self.version, self._bindir = max(candidates, key=itemgetter(0))

    def spawn(
        self,
        program: str,
        *arguments: str | Path,
        output: IO[bytes] | int,
        stdin: int = subprocess.DEVNULL,
        errors: IO[bytes] | int = subprocess.STDOUT,
        settings: dict[str, str] | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start one of the programs. `settings` apply to its sessions on the server."""
        options = [
            "-c " + re.sub(r"([\\\s])", r"\\\1", f"{name}={value}")
            for name, value in (settings or {}).items()
        ]
        return self.workspace.spawn(
            [self._bindir / program, *arguments],
            output,
            cwd=self.data,
            variables={"PGCLIENTENCODING": "UTF8", "PGOPTIONS": " ".join(options)},
            stdin=stdin,
            errors=errors,
            # These programs ignore SIGQUIT while they wait for a shell.
            ends_by=signal.SIGKILL,
        )

    def run(
        self, program: str, *arguments: str | Path, settings: dict[str, str] | None = None
    ) -> tuple[bool, str]:
        """Run one of the programs. Return whether it succeeded, and what it printed."""
        process = self.spawn(program, *arguments, output=subprocess.PIPE, settings=settings)
        output = process.communicate()[0].decode(errors="replace")
        return process.returncode == 0, output.strip()

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.write_text(text, encoding="utf-8")
        self.workspace.own(path)
        return path


def without_timeouts(server: Server, *, running_too: bool) -> dict[str, str]:
    """Return settings that lift the idle timeout, and perhaps those of running transactions too.

    The runner makes a session wait for the other arms, and the script must not fail for that.
    """
    names = ["idle_session_timeout"]
    if running_too:
        names += RUNNING_TIMEOUTS
    known = server.query("SELECT name FROM pg_settings WHERE name LIKE '%timeout'")
    return {name: "0" for name in names if [name] in known}
