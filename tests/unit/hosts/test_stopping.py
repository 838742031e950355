"""Ctrl-C kills Ansible's tasks, but never one that is installing packages."""

import shutil
import subprocess
import sys

import pytest

from tests.system import need

# This is a process of its own, since it kills all of its children.
CONTROLLER = """
import subprocess, sys, time, psutil
from pgbenchctl.hosts.stopping import kill_ansible
task = subprocess.Popen(sys.argv[1:])
while not psutil.Process(task.pid).children():
    time.sleep(0.01)
print(kill_ansible(), task.wait(), kill_ansible())
"""
CONTROL = "Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: slow\n"


def interrupted(*command):
    return subprocess.check_output([sys.executable, "-c", CONTROLLER, *command], text=True)


def test_a_task_is_killed():
    assert interrupted("sh", "-c", "sleep 60; true").split() == ["True", "-9", "True"]


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")
def test_dpkg_finishes_first(tmp_path):
    need({})
    scripts, root = tmp_path / "slow/DEBIAN", tmp_path / "root"
    scripts.mkdir(parents=True)
    (root / "var/lib/dpkg").mkdir(parents=True)
    (scripts / "control").write_text(CONTROL)
    (scripts / "postinst").write_text("#!/bin/sh\nsleep 1\n")
    for path in (scripts, scripts / "postinst"):
        path.chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", scripts.parent], check=True, capture_output=True)
    apart = (f"--root={root}", f"--log={root}/log", "--force-script-chrootless")
    said = interrupted("dpkg", *apart, "--install", tmp_path / "slow.deb")
    assert said.split()[-3:] == ["False", "0", "True"]
    assert "Status: install ok installed" in (root / "var/lib/dpkg/status").read_text()
