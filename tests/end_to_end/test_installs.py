"""Installed outside the checkout, with the venv not activated."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.support import SMALLEST
from tests.paths import CHECKOUT

pytestmark = pytest.mark.slow
UV = Path(sys.executable).with_name("uv")


def uv(*words):
    subprocess.run([UV, "--quiet", *words], check=True)


def sweep_with(source, directory, python, environment, **identity):
    uv("venv", "--python", python, directory / "venv")
    uv("pip", "install", "--link-mode=copy", "--python", directory / "venv/bin/python", source)
    # It keeps only our way to the network, and the name that sets us apart from other tests.
    kept = {
        name: value
        for name, value in os.environ.items()
        if "SSL" in name or "PROXY" in name.upper() or name == "PGBENCHCTL_TEST_HOST"
    }
    done = subprocess.run(
        [directory / "venv/bin/pgbenchctl", "sweep", "17.10", "18.4", *SMALLEST, "--format=json"],
        cwd=environment["HOME"],
        env={**kept, "PATH": "/usr/bin:/bin:/usr/sbin", "LC_ALL": "C", **environment},
        capture_output=True,
        text=True,
        **identity,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["tests"][0]["results"][1]["ratio"] > 0


def runs_for_nobody(python):
    check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
    try:
        return subprocess.run(check, user="nobody", cwd="/").returncode == 0
    except OSError:
        return False


def test_from_a_wheel_as_an_ordinary_user(open_path):
    # This makes the wheel from the source archive. test_ansible_users.py makes one directly.
    uv("build", "--out-dir", open_path, CHECKOUT)
    home = open_path / "home"
    home.mkdir(mode=0o700)
    python, identity = os.path.realpath(sys.executable), {}
    if os.geteuid() == 0:
        python = next(filter(runs_for_nobody, [python, "/usr/bin/python3"]), None)
        if not python:
            pytest.skip("there is no Python 3.11 that an ordinary user may run")
        shutil.chown(home, "nobody")
        identity = {"user": "nobody", "group": 65534, "extra_groups": []}
    # uv leaves no bytecode, and this user may not write any beside the sources.
    environment = {"HOME": str(home), "PYTHONPYCACHEPREFIX": str(home / "bytecode")}
    sweep_with(next(open_path.glob("*.whl")), open_path, python, environment, **identity)
    assert len(list(home.glob(".cache/pgbenchctl/servers/*/bin/postgres"))) == 2


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is no git checkout")
def test_from_a_git_url(open_path, cache):
    environment = {"HOME": str(open_path), "PGBENCHCTL_CACHE_DIR": str(cache)}
    sweep_with(f"git+{CHECKOUT.as_uri()}", open_path, sys.executable, environment)
