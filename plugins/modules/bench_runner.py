"""Starts the runner detached from Ansible, stops it, and removes what it left."""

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
    """Returns the plan's directory, which only the user who logged in may read."""
    archive = directory / "runner.zip"
    archive.touch(mode=0o600)
    archive.write_bytes(bundle)
    with zipfile.ZipFile(archive) as opened:
        names = [name for name in opened.namelist() if name.startswith("plan-")]
        plan = directory / names[0].partition("/")[0]
        plan.mkdir(mode=0o700)
        for name in names:
            # Against a power cut, after which an empty file would replace the controller's copy.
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


def start(directory: Path, params: dict[str, Any]) -> bool:
    """False if it has been started before: no plan may run twice."""
    create(directory)
    if any(directory.glob("plan-*")):
        return False
    # The runner inherits the lock, so it is held for exactly as long as the runner lives.
    with (directory / "runner.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        plan = unpack(directory, base64.b64decode(params["bundle"]), params["reader"])
        with (plan / "runner.log").open("a") as log:
            runner = subprocess.Popen(
                [params["python"], directory / "runner.zip", plan],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ},
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        lock.write(str(runner.pid))
    return True


def stop(directory: Path) -> bool:
    """Whether it was running."""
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
    """Those of a killed runner end by themselves, within seconds. Each works in its cluster."""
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
            "state": {"choices": ["present", "started", "stopped", "absent"], "required": True},
            "mount_point": {"type": "str"},
            # Not secret, but too long for the system's log.
            "bundle": {"type": "str", "no_log": True},
            "python": {"type": "str"},
            "reader": {"type": "int"},
        },
        required_if=[("state", "started", ["bundle", "python"])],
    )
    params = module.params
    directory, mount_point = Path(params["directory"]), params["mount_point"]
    if not RUN_ID.fullmatch(directory.name):
        message = f"{directory} is not a run's directory, and was not touched"
        module.fail_json(msg=message, refused=True)
    if mount_point and not os.path.ismount(mount_point):
        message = f"the provisioned storage is not mounted on {mount_point}"
        module.fail_json(msg=message, hint="`pgbenchctl provision` mounts it", refused=True)
    os.umask(0o022)
    actions = {"present": create, "stopped": stop, "absent": remove}
    try:
        starting = params["state"] == "started"
        changed = start(directory, params) if starting else actions[params["state"]](directory)
    except OSError as error:
        module.fail_json(msg=f"{directory}: {error}")
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()
