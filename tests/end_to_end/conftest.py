"""These tests run the installed command, with real Ansible and real servers."""

import os
from pathlib import Path

import pytest

from benchmarks.support import SMALLEST, build_planted, open_directory, sweep
from tests.end_to_end.commands import our_processes


@pytest.fixture(scope="session", autouse=True)
def cache():
    with open_directory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGBENCHCTL_CACHE_DIR", str(directory))
        # No test looks for a release's source beyond this machine.
        patch.setenv("PGBENCHCTL_MIRROR", (directory / "no-mirror").as_uri())
        yield directory


@pytest.fixture(autouse=True)
def nothing_is_left_behind(cache):
    yield
    assert not our_processes(cache)
    assert not list(cache.glob("work/*"))


@pytest.fixture
def open_path():
    with open_directory() as directory:
        yield directory


@pytest.fixture(scope="session")
def prefix(cache, tmp_path_factory) -> Path:
    return sweep(tmp_path_factory.mktemp("prefix"), "18.4", *SMALLEST).prefix("18.4")


@pytest.fixture(scope="session")
def planted(prefix):
    """The flag that preloads the extension into 18.4."""
    with open_directory() as directory:
        yield f"--set=shared_preload_libraries={build_planted(prefix, directory)}"


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
