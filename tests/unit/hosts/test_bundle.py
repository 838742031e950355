"""The runner's bundle needs nothing of the package but what it holds."""

import base64
import json
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import pytest

from pgbenchctl.hosts.bundle import bundle_of

# Python runs without its site directories, so it finds only the standard library and the bundle.
# The finder adds psycopg, which is all that a host is sure to have.
PROGRAM = """
import importlib, importlib.machinery, json, runpy, sys
bundle, site_packages, *modules = sys.argv[1:]

class Finder:
    def find_spec(name, *_):
        if name in ("psycopg", "psycopg_binary", "typing_extensions"):
            return importlib.machinery.PathFinder.find_spec(name, [site_packages])

sys.meta_path.append(Finder)
sys.path.insert(0, bundle)
runpy.run_path(bundle, run_name="imported")
print(json.dumps([importlib.import_module(name).__file__ for name in modules]))
"""


@pytest.fixture
def bundle(tmp_path):
    (tmp_path / "plan-001/conf").mkdir(parents=True)
    for name in ("plan.json", "conf/arm-01.conf", "status.json"):
        (tmp_path / "plan-001" / name).touch()
    path = tmp_path / "runner.zip"
    path.write_bytes(base64.b64decode(bundle_of(tmp_path / "plan-001")))
    return path


def names_in(bundle):
    with zipfile.ZipFile(bundle) as opened:
        return opened.namelist()


def test_it_has_the_plan_and_the_drivers_scripts_but_no_results(bundle):
    names = names_in(bundle)
    plan = [name for name in names if name.startswith("plan-001/")]
    assert plan == ["plan-001/plan.json", "plan-001/conf/arm-01.conf"]
    assert any(name.endswith(".lua") for name in names)


@pytest.mark.skipif(sys.platform != "linux", reason="the runner needs Linux")
def test_every_module_in_it_imports_with_only_psycopg_beside_it(bundle):
    sources = [name for name in names_in(bundle) if name.endswith(".py") and "/" in name]
    modules = [name[:-3].removesuffix("/__init__").replace("/", ".") for name in sources]
    site_packages = distribution("psycopg").locate_file("")
    command = [sys.executable, "-I", "-S", "-c", PROGRAM, bundle, site_packages, *modules]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [str(bundle / name) for name in sources]
