"""This module starts the runner detached from Ansible, stops it, and removes what it left."""

import base64
import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import RefusedError, reporting_errors
from ..module_utils.bench_run import shelter

DOCUMENTATION = """
module: bench_runner
short_description: Start the runner detached, stop it, or remove its run from the host
description:
  - A plan is never started twice.
  - Under systemd, the runner is kept from ending at logout, and the host from sleeping.
author: pgbenchctl
options:
  directory: {type: str, required: true, description: The directory that has the run's id.}
  state:
    type: str
    required: true
    choices: [present, started, stopped, absent]
    description: C(present) only makes the directory, and C(stopped) keeps its files.
  mount_point: {type: str, description: What must be mounted for the directory to be the right one.}
  bundle: {type: str, description: "For a start, a zip of the runner and a plan, in base64."}
  python: {type: str, description: "For a start, the Python that has psycopg."}
  reader: {type: int, description: "The uid that fetches the results, if not the runner's."}
"""
EXAMPLES = """
- name: Stop the runner
  pgbenchctl.bench.bench_runner:
    directory: /srv/pgbenchctl/pgbenchctl/20260101-000000-abcdef
    state: stopped
"""
RETURN = """
notices: {type: list, returned: success, description: What could end the run early.}
"""

RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
# Nothing else is inherited: libpq would obey PGHOSTADDR and its like.
KEPT_VARIABLES = ("HOME", "LD_LIBRARY_PATH", "PATH", "PGBENCHCTL_TEST_HOST")
STOP_SECONDS = 120
# The controller packs the small setup files into this one.
PARCEL = "pgbenchctl-parcel.zip"


def create(directory: Path) -> bool:
    existed = directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    # The servers' account and the watcher pass through it, but may not list it.
    directory.chmod(0o711)
    return not existed


def unpack_inputs(archive: zipfile.ZipFile, names: list[str], place: Path) -> None:
    """Extract users' files, which only the runner may read."""
    usual = os.umask(0o077)
    archive.extractall(place, names)
    os.umask(usual)


def unpack(directory: Path, bundle: bytes, reader: int | None) -> Path:
    """Return the plan's directory, which only the user who logged in may read."""
    archive = directory / "runner.zip"
    archive.touch(mode=0o600)
    archive.write_bytes(bundle)
    with zipfile.ZipFile(archive) as opened:
        names = [name for name in opened.namelist() if name.startswith("plan-")]
        plan = directory / names[0].partition("/")[0]
        plan.mkdir(mode=0o700)
        for name in names:
            # After a power cut, an empty file would otherwise replace the controller's copy.
            with Path(opened.extract(name, directory)).open("rb") as file:
                os.fsync(file.fileno())
        inputs = [name for name in opened.namelist() if name.startswith("inputs/")]
        unpack_inputs(opened, inputs, directory)
    if (parcel := directory / "inputs" / PARCEL).exists():
        with zipfile.ZipFile(parcel) as opened:
            unpack_inputs(opened, opened.namelist(), parcel.parent)
        parcel.unlink()
    if reader is not None:
        os.chown(plan, reader, -1)
    return plan


def start(directory: Path, params: dict[str, Any], notices: list[str]) -> bool:
    """Return False if it has been started before, since no plan may run twice."""
    create(directory)
    if any(directory.glob("plan-*")):
        return False
    # The runner inherits the lock, so it is held for exactly as long as the runner lives.
    with (directory / "runner.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        plan = unpack(directory, base64.b64decode(params["bundle"]), params["reader"])
        with (
            (plan / "runner.log").open("a") as log,
            shelter.around(f"pgbenchctl-{directory.name}-{plan.name}") as sheltered,
        ):
            kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
            runner = subprocess.Popen(
                [*sheltered.prefix, params["python"], directory / "runner.zip", plan],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=kept | sheltered.variables,
                pass_fds=[lock.fileno(), *sheltered.descriptors],
                start_new_session=True,
            )
        lock.write(str(runner.pid))
    sheltered.await_entry(runner)
    notices += sheltered.notices
    return True


def stop(directory: Path) -> bool:
    """Stop the runner, and return whether it was running."""
    asked = False
    with contextlib.suppress(FileNotFoundError), (directory / "runner.lock").open() as lock:
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return asked
            if not asked and (pid := lock.read()):
                asked = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGTERM)
            time.sleep(0.05)
        raise TimeoutError(f"the runner did not stop within {STOP_SECONDS} s")
    return False


def await_servers(directory: Path) -> None:
    """Wait for the servers of a killed runner, which end by themselves within seconds."""
    deadline, clusters = time.monotonic() + STOP_SECONDS, directory.resolve() / "clusters"

    def works_there(link: Path) -> bool:
        try:
            return link.readlink().is_relative_to(clusters)
        except OSError:
            return False

    while time.monotonic() < deadline and any(
        works_there(process / "cwd") for process in Path("/proc").glob("[0-9]*")
    ):
        time.sleep(0.1)


def remove(directory: Path) -> bool:
    if not directory.exists():
        return False
    stop(directory)
    if (directory / "sockets").is_symlink():
        await_servers(directory)
        shutil.rmtree((directory / "sockets").resolve(), ignore_errors=True)
    if (directory / "cgroup").is_symlink():
        with contextlib.suppress(OSError):
            (directory / "cgroup").resolve().rmdir()
    shutil.rmtree(directory)
    return True


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "directory": {"type": "str", "required": True},
            "state": {
                "type": "str",
                "required": True,
                "choices": ["present", "started", "stopped", "absent"],
            },
            "mount_point": {"type": "str"},
            # This is no secret, but too long for the system's log.
            "bundle": {"type": "str", "no_log": True},
            "python": {"type": "str"},
            "reader": {"type": "int"},
        },
        required_if=[("state", "started", ["bundle", "python"])],
    )
    params = module.params
    directory, mount_point = Path(params["directory"]), params["mount_point"]
    notices: list[str] = []
    os.umask(0o022)
    with reporting_errors(module):
        if not RUN_ID.fullmatch(directory.name):
            raise RefusedError(f"{directory} is not a run's directory, and was not touched")
        if mount_point and not os.path.ismount(mount_point):
            message = f"the provisioned storage is not mounted on {mount_point}"
            raise RefusedError(message, "`pgbenchctl provision` mounts it")
        if params["state"] == "started":
            changed = start(directory, params, notices)
        else:
            actions = {"present": create, "stopped": stop, "absent": remove}
            changed = actions[params["state"]](directory)
    module.exit_json(changed=changed, notices=notices)


if __name__ == "__main__":
    main()
