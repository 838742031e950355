"""This module installs what a sweep finds missing. Provisioning uses Ansible's apt module instead.

That module would first install python3-apt, which a developer's own machine has no use for.
"""

import os
import subprocess

from . import hangup, programs
from .errors import TaskError

_UNATTENDED = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    # Ubuntu would otherwise restart services that are none of our business.
    "NEEDRESTART_SUSPEND": "1",
}
_OPTIONS = (
    "--quiet",
    "--yes",
    "--option=DPkg::Lock::Timeout=900",
    "--option=DPkg::Options::=--force-confdef",
    "--option=DPkg::Options::=--force-confold",
)


def can_install() -> bool:
    return os.geteuid() == 0 and programs.find("apt-get") is not None


def _apt_get(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    # The caller's proxies apply.
    env = {**os.environ, **programs.environment(), **_UNATTENDED}
    return programs.attempt("apt-get", *_OPTIONS, *arguments, env=env, own_session=True)


def install(packages: list[str]) -> None:
    """Install the packages, even after a hang-up: a killed dpkg blocks every later install."""
    arguments = ("install", "--no-install-recommends", "--no-remove", *packages)
    with hangup.postponed:
        done = _apt_get(*arguments)
        if done.returncode:
            # A fresh host has no package lists, and an old one has stale ones.
            _apt_get("update")
            done = _apt_get(*arguments)
    if done.returncode:
        raise TaskError(
            f"installing {', '.join(packages)} failed:\n{programs.text(done.stderr)[-500:]}",
            f"see why with: sudo apt-get install {' '.join(packages)}",
        )
