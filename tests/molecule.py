"""Runs a role's Molecule scenario."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.paths import CHECKOUT


def run_scenario(name, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as home:
        ours = {"PATH": path, "LC_ALL": "C.UTF-8", "ANSIBLE_HOME": home}
        done = subprocess.run(
            ["molecule", "test", "--scenario-name", name],
            cwd=CHECKOUT,
            env={**os.environ, **ours, **{key: str(value) for key, value in environment.items()}},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
