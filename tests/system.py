"""What tests of disks and test hosts need from this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.sharing import locked, made_once

QUICK_START = Path(__file__).with_name("quick_start") / "sitecustomize.py"


def _need_root():
    if os.geteuid() != 0:
        pytest.skip("only root can install programs, and make loop devices and namespaces")


def need(programs):
    """Skip the test unless we are root, and install the programs."""
    _need_root()
    install(programs)


def install(programs):
    """Install the programs that are missing. Each is given with the Debian package that has it."""
    # A program is on the path before apt has set it up, so the lock comes before the look.
    with locked("apt"):
        if missing := [package for name, package in programs.items() if not shutil.which(name)]:
            _install_packages(missing)


def _install_packages(packages):
    _need_root()
    if not shutil.which("apt-get"):
        pytest.skip(f"this needs {', '.join(packages)}")
    apt = ["apt-get", "--quiet", "--yes", "-o", "DPkg::Lock::Timeout=300"]
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    # One update serves the whole suite. It fails if any source does, but the others may be enough.
    update = [*apt, "update"]
    made_once("apt-update", lambda _: subprocess.run(update, env=environment, capture_output=True))
    command = [*apt, "install", "--no-install-recommends", *packages]
    subprocess.run(command, env=environment, capture_output=True, check=True)
