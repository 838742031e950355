import shutil
import tarfile

import pytest

from tests.paths import DATA
from tests.system import install

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


def _program(name, package):
    install({name: package})
    return shutil.which(name)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = _program("chromium", "chromium")
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield started
        started.close()


@pytest.fixture
def libreoffice():
    return _program("localc", "libreoffice-calc")


@pytest.fixture
def stored_run(tmp_path):
    def unpack(name="format-1"):
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path / name, filter="data")
        return tmp_path / name / "run"

    return unpack
