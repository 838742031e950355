"""ansible-lint takes most of a minute on one core, so it runs beside the other tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.paths import CHECKOUT


@pytest.mark.slow
def test_ansible_lint_finds_nothing():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["ansible-lint", "--offline"],
        cwd=CHECKOUT,
        env={**os.environ, "PATH": path, "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
