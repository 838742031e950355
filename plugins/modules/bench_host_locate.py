"""Chooses the host's directories and Python, and checks that the host is fit for the purpose."""

import importlib.util
import json
import os
import pwd
import socket
import sys
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_host.lock import take_host

PROVISIONED_PYTHON = Path("/opt/pgbenchctl/venv/bin/python")
PROVISION = "run `pgbenchctl provision` with this inventory"


class RefusedError(Exception):
    """Its arguments are the message and a hint."""


def default_cache() -> Path:
    # Root's home is closed to the account that runs the servers.
    if os.geteuid() == 0:
        return Path("/var/cache/pgbenchctl")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pgbenchctl")


def check_usable(directory: Path, kind: str, hint: str) -> None:
    nearest = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    if "$" in str(directory):
        problem = "Ansible would take its $ for a variable, and write somewhere else"
    elif not nearest.is_dir():
        problem = f"{nearest} is not a directory"
    elif not os.access(nearest, os.W_OK | os.X_OK):
        problem = f"{nearest} is not writable"
    else:
        return
    raise RefusedError(f"cannot use {directory} as the {kind} directory: {problem}", hint)


def provisioned_storage(module: AnsibleModule) -> dict[str, str] | None:
    record = Path(module.params["state_dir"], "storage.json")
    try:
        storage = json.loads(record.read_bytes())
        return {"mount_point": storage["mount_point"], "uuid": storage["uuid"]}
    except FileNotFoundError:
        if module.params["device"] and not module.params["work_dir"]:
            message = f"the inventory names {module.params['device']}, which is not provisioned"
            raise RefusedError(message, PROVISION) from None
        return None
    except (ValueError, KeyError, TypeError):
        raise RefusedError(f"{record} is damaged", PROVISION) from None


def check_mounted(module: AnsibleModule, storage: dict[str, str]) -> None:
    """Or the sweep would measure, and fill, whichever disk is under the mount point."""
    mount_point = storage["mount_point"]
    if not os.path.ismount(mount_point):
        raise RefusedError(f"the provisioned storage is not mounted on {mount_point}", PROVISION)
    listing = ["findmnt", "--noheadings", "--output=FSTYPE,UUID", f"--mountpoint={mount_point}"]
    said = module.run_command(listing, expand_user_and_vars=False)[1].strip()
    kind, *uuid = said.rpartition("\n")[2].split() or ["?"]
    # Without udev, only root can read the UUID.
    if kind not in ("xfs", "ext4") or uuid not in ([], [storage["uuid"]]):
        message = f"{mount_point} holds another filesystem than the provisioned one"
        raise RefusedError(message, f"unmount it, and {PROVISION}")


def runner_python() -> str:
    if os.access(PROVISIONED_PYTHON, os.X_OK):
        return str(PROVISIONED_PYTHON)
    if not importlib.util.find_spec("psycopg"):
        raise RefusedError(f"it is not provisioned: {sys.executable} lacks psycopg", PROVISION)
    return sys.executable


def machine() -> str:
    """The same for two names of one host. Its lock reaches as far as its network namespace."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {Path('/proc/self/ns/net').readlink()}"


def earlier_timings(cache: Path) -> dict[str, list[dict[str, float]]]:
    """Return what the runner has noted of this host's speed. A damaged file says nothing."""
    try:
        noted = json.loads((cache / "pgbenchctl-timings.json").read_bytes())
        return {
            kind: [
                {key: float(own[key]) for key in ("guessed_seconds", "seconds")} for own in timings
            ]
            for kind, timings in noted.items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def for_sweep(module: AnsibleModule, cache: Path) -> dict[str, Any]:
    storage = provisioned_storage(module)
    default = Path(storage["mount_point"], "pgbenchctl") if storage else cache / "work"
    work = Path(module.params["work_dir"] or default).absolute()
    mount_point = ""
    if storage and work.resolve().is_relative_to(Path(storage["mount_point"]).resolve()):
        check_mounted(module, storage)
        mount_point = storage["mount_point"]
    check_usable(work, "work", "choose another with --work-dir")
    return {
        "work_dir": str(work),
        "mount_point": mount_point,
        "python": runner_python(),
        "machine": machine(),
        "timings": earlier_timings(cache),
    }


def locate(module: AnsibleModule) -> dict[str, Any]:
    purpose = module.params["purpose"]
    if sys.platform != "linux":
        raise RefusedError("a bench host must run Linux", None)
    try:
        account = pwd.getpwnam(module.params["user"])
    except KeyError:
        account = None
    if account and account.pw_uid == 0:
        raise RefusedError("PostgreSQL does not run as root", "choose another bench_host_user")
    found = {"root": os.geteuid() == 0, "user_exists": bool(account)}
    if purpose == "provision":
        with socket.socket(socket.AF_UNIX) as lock:
            if not module.check_mode and not take_host(lock):
                message = "a sweep is running on this host, so nothing was changed"
                raise RefusedError(message, "try again when it has ended")
        return found
    cache = Path(module.params["cache_dir"] or default_cache()).absolute()
    hint = "move it: with PGBENCHCTL_CACHE_DIR, or with bench_host_cache_dir in an inventory"
    check_usable(cache, "cache", hint)
    return (
        found | {"cache_dir": str(cache)} | (for_sweep(module, cache) if purpose == "sweep" else {})
    )


def main() -> None:
    texts = ("cache_dir", "work_dir", "user", "state_dir", "device")
    module = AnsibleModule(
        argument_spec={
            "purpose": {"choices": ["provision", "sweep", "clean"], "required": True},
            **{name: {"type": "str"} for name in texts},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(**locate(module))
    except RefusedError as error:
        module.fail_json(msg=error.args[0], hint=error.args[1], refused=True)


if __name__ == "__main__":
    main()
