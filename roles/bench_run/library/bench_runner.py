"""Starts the runner detached from Ansible, stops it, and packs up or removes what it left."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

PLAN = "plan-001"
RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
# Nothing else is inherited: libpq would obey PGHOSTADDR and its like.
KEPT_VARIABLES = ("HOME", "LD_LIBRARY_PATH", "PATH")
STOP_SECONDS = 120


def start(directory: Path, host: dict[str, Any]) -> None:
    plan_directory = directory / PLAN
    # The servers' account passes through the run's directory, but has no business in the plan's.
    directory.chmod(0o711)
    plan_directory.chmod(0o700)
    with zipfile.ZipFile(directory / "runner.zip") as bundle:
        plan = json.loads(bundle.read("plan.json"))
    (plan_directory / "plan.json").write_text(json.dumps({**plan, "host": host}) + "\n")
    # The runner inherits the lock, so it is held for exactly as long as the runner lives.
    with (
        (directory / "runner.lock").open("w") as lock,
        (plan_directory / "runner.log").open("a") as log,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        runner = subprocess.Popen(
            [sys.executable, directory / "runner.zip", plan_directory],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env={name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ},
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
        lock.write(str(runner.pid))


def stop(directory: Path) -> None:
    with contextlib.suppress(FileNotFoundError), (directory / "runner.lock").open() as lock:
        deadline = time.monotonic() + STOP_SECONDS
        asked = False
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            if not asked:
                asked = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(lock.read()), signal.SIGTERM)
            time.sleep(0.05)
        raise TimeoutError(f"the runner did not stop within {STOP_SECONDS} s")


def remove_scratch(directory: Path) -> None:
    """The runner does this itself, unless it was killed."""
    if (directory / "sockets").is_symlink():
        shutil.rmtree((directory / "sockets").resolve(), ignore_errors=True)
    shutil.rmtree(directory / "clusters", ignore_errors=True)


def archive(directory: Path) -> str | None:
    if not (directory / PLAN / "plan.json").exists():
        return None
    path = directory / "results.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for plan in sorted(directory.glob("plan-*")):
            tar.add(plan, plan.name, filter=lambda m: None if m.name.endswith(".partial") else m)
    return str(path)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "directory": {"type": "str", "required": True},
            "state": {"choices": ["started", "archived", "absent"], "required": True},
            "host": {"type": "dict"},
        },
        required_if=[("state", "started", ["host"])],
    )
    directory, state = Path(module.params["directory"]), module.params["state"]
    if not RUN_ID.fullmatch(directory.name):
        module.fail_json(msg=f"{directory} is not a run's directory, and was not touched")
    existed = directory.exists()
    packed = None
    try:
        if state == "started":
            start(directory, module.params["host"])
        elif existed:
            stop(directory)
            remove_scratch(directory)
            if state == "archived":
                packed = archive(directory)
            else:
                shutil.rmtree(directory)
    except OSError as error:
        module.fail_json(msg=f"{directory}: {error}")
    module.exit_json(changed=existed, archive=packed)


if __name__ == "__main__":
    main()
