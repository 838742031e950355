"""This module runs the host's programs, in English and in a bare environment."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .errors import TaskError


def environment() -> dict[str, str]:
    """Return only what says where tools and libraries are. CFLAGS and its like stay out."""
    # su leaves out the folders of dpkg's helpers and of the disk tools.
    variables = {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin", "LC_ALL": "C"}
    if "PKG_CONFIG_PATH" in os.environ:
        variables["PKG_CONFIG_PATH"] = os.environ["PKG_CONFIG_PATH"]
    return variables


def find(program: str) -> str | None:
    return shutil.which(program, path=environment()["PATH"])


def attempt(
    *command: str | Path,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    own_session: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Run a program that may fail. In a session of its own, no signal of a terminal reaches it."""
    try:
        return subprocess.run(
            command,
            cwd=cwd or "/",
            input=stdin,
            capture_output=True,
            env={**environment(), **(env or {})},
            start_new_session=own_session,
            check=False,
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, b"", str(error).encode())


def text(output: bytes) -> str:
    return output.decode(errors="replace").strip()


def run(
    *command: str | Path,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    success: tuple[int, ...] = (0,),
) -> bytes:
    """Run a program that must end with one of the statuses in `success`, and return its output."""
    done = attempt(*command, cwd=cwd, stdin=stdin, env=env)
    if done.returncode not in success:
        reason = text(done.stderr)[-2000:] or f"its exit status is {done.returncode}"
        raise TaskError(f"{command[0]} failed: {reason}")
    return done.stdout
