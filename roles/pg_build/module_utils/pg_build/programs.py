"""Runs the tools of a build, with nothing from the caller's environment that could change it."""

import base64
import hashlib
import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .errors import BuildError

# They say where tools and libraries are. CFLAGS, MAKEFLAGS, GIT_DIR and their like stay out.
_KEPT = ("PATH", "PKG_CONFIG_PATH")


def environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _KEPT if name in os.environ} | {"LC_ALL": "C"}


def attempt(
    *command: str | Path,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command,
            cwd=cwd or "/",
            input=stdin,
            capture_output=True,
            env={**environment(), **(env or {})},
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
) -> bytes:
    done = attempt(*command, cwd=cwd, stdin=stdin, env=env)
    if done.returncode:
        raise BuildError(f"{command[0]} failed: {text(done.stderr)[-2000:]}")
    return done.stdout


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def short_key(*content: object) -> str:
    """Nine characters, which makes a build's path as long as a prebuilt server's."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:9]
