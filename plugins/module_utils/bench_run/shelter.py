"""A shelter keeps a detached runner from ending at logout, and its host from going to sleep.

A new session is not enough for that: systemd ends all in a terminal's or a login's cgroup.
"""

import os
import pwd
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..bench_common import cgroups, programs

_KILLS_AT_LOGOUT = (
    *("busctl", "get-property", "org.freedesktop.login1", "/org/freedesktop/login1"),
    *("org.freedesktop.login1.Manager", "KillUserProcesses"),
)
_INHIBIT = ("systemd-inhibit", "--what=sleep:idle", "--who=pgbenchctl", "--why=A sweep is running")


@dataclass
class Shelter:
    # These words go before the runner's command, and need these variables.
    prefix: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    # The host stays awake for as long as the runner has these open.
    descriptors: list[int] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def await_entry(self, runner: subprocess.Popen[bytes]) -> None:
        """Wait until the runner is in its scope. A logout before that would still end it."""
        cgroup = Path(f"/proc/{runner.pid}/cgroup")
        while self.prefix and runner.poll() is None and cgroup.read_text() == _own_cgroup():
            time.sleep(0.01)


def _own_cgroup() -> str:
    return Path("/proc/self/cgroup").read_text()


def _ends_at_logout() -> bool:
    """Tell if a process that stays in our cgroup would end with the terminal or the login."""
    # A desktop's terminals are units of the user's own manager.
    if re.search(r"/user@\d+\.service/", _own_cgroup()):
        return True
    is_in_a_login = "/user.slice/" in _own_cgroup()
    return is_in_a_login and b"true" in programs.attempt(*_KILLS_AT_LOGOUT).stdout


def _scope_command(unit: str) -> list[str]:
    manager = "--system" if os.geteuid() == 0 else "--user"
    options = ["--scope", "--quiet", "--collect", "--property=TasksMax=infinity"]
    return ["systemd-run", manager, *options, f"--unit={unit}"]


def _leave_the_login(shelter: Shelter, unit: str) -> None:
    """Give the runner a scope of its own, or else say why it will end at logout."""
    if cgroups.cpu_quota() or cgroups.usable_memory() < cgroups.installed_memory():
        shelter.notices.append(
            "The run will end at logout. It stays in this session, to keep within its limits on "
            "CPU or memory. Stay logged in, or start it from a system service."
        )
        return
    variables = {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}"}
    trial = programs.attempt(*_scope_command(f"{unit}-trial"), "true", env=variables)
    if trial.returncode:
        shelter.notices.append(
            f"The run will end at logout, since systemd-run failed: {programs.text(trial.stderr)}. "
            "Stay logged in."
        )
        return
    shelter.prefix, shelter.variables = _scope_command(unit), variables
    user = pwd.getpwuid(os.geteuid()).pw_name
    if os.geteuid() != 0 and not Path("/var/lib/systemd/linger", user).exists():
        shelter.notices.append(
            f"The run will end when {user} logs out. Stay logged in, or run: loginctl enable-linger"
        )


def _keep_awake(shelter: Shelter, unit: str) -> None:
    """Start an inhibitor that lasts until the runner closes its end of a pipe."""
    prefix = _scope_command(f"{unit}-awake") if shelter.prefix else []
    listener, holder = os.pipe()
    shelter.descriptors.append(holder)
    inhibitor = subprocess.Popen(
        [*prefix, *_INHIBIT, "sh", "-c", "echo; exec cat >/dev/null"],
        stdin=listener,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=programs.environment() | shelter.variables,
        start_new_session=True,
    )
    os.close(listener)
    assert inhibitor.stdout
    is_held = bool(inhibitor.stdout.readline())
    # Only a desktop goes to sleep by itself.
    if not is_held and Path("/etc/systemd/system/display-manager.service").exists():
        shelter.notices.append(
            "The host may go to sleep in mid-run, since systemd-inhibit failed. "
            "Turn off automatic suspend, or run as root."
        )


@contextmanager
def around(unit: str) -> Iterator[Shelter]:
    """Yield the shelter for a runner that starts within the block. Its scope gets this name."""
    shelter = Shelter()
    if Path("/run/systemd/system").is_dir() and programs.find("systemd-inhibit"):
        if _ends_at_logout():
            _leave_the_login(shelter, unit)
        _keep_awake(shelter, unit)
    try:
        yield shelter
    finally:
        for descriptor in shelter.descriptors:
            os.close(descriptor)
