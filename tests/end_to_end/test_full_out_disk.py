"""A full disk under --out is named at each stage of a run, and the advice then works."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from benchmarks.support import Sweep
from tests.end_to_end.commands import TINY, direct, direct_in_background
from tests.loops import private_mounts
from tests.processes import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk"),
]
WORDS = ("sweep", "18.4", "18.4", *TINY, "--tests=point-query", "--rounds=3")


@pytest.fixture
def disk(tmp_path):
    path = tmp_path / "disk"
    path.mkdir()
    with private_mounts():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", path], check=True)
        yield path


def fill(disk, leaving=0):
    with (disk / "filler").open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(4096))
        file.truncate(file.tell() - leaving)


def test_each_stage_names_the_path_and_how_to_go_on(disk, tmp_path):
    out = disk / "run"
    for room, status in ((0, 2), (8192, 3)):
        fill(disk, room)
        errors = direct(*WORDS, "--out", out, status=status).stderr
        assert f"cannot write {out}/" in errors
        assert "choose another --out" in errors
        assert not out.exists()

    (disk / "filler").unlink()
    with direct_in_background(*WORDS, "--out", out) as process:
        assert eventually(lambda: any(out.glob("hosts/*/plan-001/status.json")), 120)
        # Replacing a file frees its room, so the disk is kept full.
        while process.poll() is None:
            fill(disk)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
        errors = process.stderr.read()
    assert process.returncode == 3
    assert f"cannot write {out}/hosts/" in errors
    assert f"`pgbenchctl resume {out}`" in errors
    assert not list(out.rglob("*.partial"))

    moved = shutil.move(out, tmp_path / "moved")
    direct("resume", moved)
    assert Sweep(moved, 0).report["rounds"] == [1, 2, 3]
    assert len(list(moved.glob("hosts/*/plan-*"))) == 1

    (disk / "filler").unlink()
    shutil.move(moved, out)
    fill(disk)
    done = direct("resume", out, status=3)
    assert "point-query" in done.stdout
    assert f"cannot write {out}/report.txt" in done.stderr
    (disk / "filler").unlink()
    assert direct("resume", out).stdout == done.stdout
