"""perf is tried after its package is installed, which may be for another kernel."""

import pytest

from plugins.module_utils.bench_common import apt
from plugins.module_utils.bench_common.errors import RefusedError
from plugins.modules.bench_packages_perf import provide


@pytest.fixture
def installing(tmp_path, monkeypatch):
    """Return a function that gives the script which the package will bring as perf."""
    perf = tmp_path / "perf"

    def put(script):
        perf.write_text(f"#!/bin/sh\n{script}\n")
        perf.chmod(0o755)

    put("exit 2")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(apt, "can_install", lambda: True)
    return lambda script: monkeypatch.setattr(apt, "install", lambda _: put(script))


def test_a_perf_that_runs_is_installed_once(installing):
    installing("exit 0")
    assert provide(pretend=False)
    assert not provide(pretend=False)


def test_a_perf_that_still_does_not_run_is_refused(installing):
    installing("echo perf not found for this kernel >&2; exit 2")
    with pytest.raises(RefusedError, match="perf not found for this kernel"):
        provide(pretend=False)
