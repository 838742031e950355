import shutil
import tarfile

import pytest

from tests.browser import chromium
from tests.paths import DATA
from tests.system import install


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def libreoffice():
    install({"localc": "libreoffice-calc"})
    return shutil.which("localc")


@pytest.fixture
def stored_run(tmp_path):
    def unpack(name="format-1"):
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path / name, filter="data")
        return tmp_path / name / "run"

    return unpack
