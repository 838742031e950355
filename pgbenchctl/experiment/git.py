"""This module runs git on the controller, in a repository that it only reads."""

import os
import subprocess
from pathlib import Path


def git(repository: str | Path, *words: str) -> tuple[bool, bytes]:
    """Return whether git succeeded, with its output or else its error."""
    # A hook's GIT_DIR would outrank the repository that was given.
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            ["git", "-c", "safe.directory=*", "-C", repository, *words],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=variables | {"GIT_TERMINAL_PROMPT": "0"},
        )
    except OSError as error:
        return False, f"git: {error.strerror}".encode()
    return done.returncode == 0, done.stderr if done.returncode else done.stdout
