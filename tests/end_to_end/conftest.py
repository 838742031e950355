"""These tests run the command on this machine, with real servers."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.support import build_planted, conda_install, open_directory
from tests.end_to_end.initdb import cache_initdb
from tests.end_to_end.playbooks import create_account, releases_in
from tests.processes import processes_in
from tests.sharing import locked, made_once
from tests.system import QUICK_START, install

COMMON_RELEASES = ("17.10", "18.4")


def _install_oldest_python(directory):
    conda_install("python 3.10.*", directory)
    uv = [Path(sys.executable).with_name("uv"), "--quiet", "pip", "install"]
    packages = ["--compile-bytecode", "psycopg[binary]", "py-rattler"]
    subprocess.run([*uv, "--python", directory / "bin/python", *packages], check=True)
    # The runner does not inherit PYTHONPATH.
    shutil.copy(QUICK_START, directory / "lib/python3.10/sitecustomize.py")


def _install_common_releases(directory):
    for version in COMMON_RELEASES:
        releases_in(directory).install(version)


@pytest.fixture(scope="session")
def oldest_python():
    """Return Ubuntu 22.04's Python, for the runner and the roles. Other tests cover newer ones."""
    return made_once("python", _install_oldest_python) / "bin/python"


@pytest.fixture(scope="session")
def cache():
    """Return this process's own cache, which starts with the common releases installed."""
    shared = made_once("releases", _install_common_releases)
    with locked("account"):
        create_account()
    with open_directory() as directory:
        # With hard links, a server's path tells which of the suite's processes started it.
        subprocess.run(["cp", "--archive", "--link", shared / "servers", directory], check=True)
        for name in ("index", "packages"):
            (directory / name).symlink_to(shared / name)
        for version in COMMON_RELEASES:
            cache_initdb(releases_in(directory).prefix(version))
        yield directory


@pytest.fixture(scope="module", autouse=True)
def environment(cache, oldest_python):
    """Set the variables for one module at a time, so that they reach no test of another folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGBENCHCTL_TEST_HOST_PYTHON", str(oldest_python))
        patch.setenv("PGBENCHCTL_CACHE_DIR", str(cache))
        # No test looks for a release's source beyond this machine.
        patch.setenv("PGBENCHCTL_MIRROR", (cache / "no-mirror").as_uri())
        yield


@pytest.fixture(autouse=True)
def nothing_is_left_behind(cache):
    yield
    processes, runs = processes_in(cache), list(cache.glob("work/*"))
    # What one test leaves must not fail the next one too.
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    for run in runs:
        shutil.rmtree(run, ignore_errors=True)
    assert not processes
    assert not runs


@pytest.fixture
def open_path():
    """Return a temporary directory that the servers' account can enter."""
    with open_directory() as directory:
        yield directory


@pytest.fixture(scope="session")
def prefix(cache):
    return releases_in(cache).prefix("18.4")


@pytest.fixture(scope="session")
def planted(prefix):
    """Return the flag that preloads benchmarks/planted.c into 18.4."""
    directory = made_once("planted", lambda directory: build_planted(prefix, directory))
    return f"--set=shared_preload_libraries={directory}/planted.so"


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")


@pytest.fixture(scope="session")
def sysbench():
    install({"sysbench": "sysbench", "vmstat": "procps", "iostat": "sysstat"})
