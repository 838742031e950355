"""This module chooses the host's directories and Python, and checks that the host is fit."""

import importlib.util
import json
import os
import pwd
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import programs
from ..module_utils.bench_common.errors import RefusedError, reporting_errors
from ..module_utils.bench_common.lock import idle_host
from ..module_utils.bench_tuning import places, record
from ..module_utils.bench_tuning.wishes import read_wishes

DOCUMENTATION = """
module: bench_host_locate
short_description: Choose the host's directories and Python, and check that the host is fit
description:
  - It changes nothing.
  - For provisioning, it refuses while a sweep is running.
  - For a sweep, it refuses if the provisioned storage is not mounted.
author: pgbenchctl
options:
  purpose:
    type: str
    required: true
    choices: [provision, sweep, clean]
    description: What the host is checked for.
  user: {type: str, required: true, description: The account that servers run as.}
  cache_dir: {type: str, description: "The cache, if it is not the usual one."}
  work_dir: {type: str, description: "The directory for clusters, if it is not the usual one."}
  device: {type: str, description: The device that the inventory names.}
  storage_state_dir: {type: str, required: true, description: Where bench_storage has its record.}
  tuning_root: {type: str, required: true, description: The root that bench_tuning works on.}
  tuning_state_dir: {type: str, required: true, description: Where bench_tuning has its record.}
  tuning_wishes: {type: dict, required: true, description: The tuning that the inventory asks for.}
"""
EXAMPLES = """
- name: Look at the host
  pgbenchctl.bench.bench_host_locate:
    purpose: sweep
    user: pgbenchctl
    storage_state_dir: /etc/pgbenchctl
    tuning_root: /
    tuning_state_dir: /etc/pgbenchctl
    tuning_wishes: {}
"""
RETURN = """
root: {type: bool, returned: success, description: Whether the module ran as root.}
user_exists: {type: bool, returned: success, description: Whether the account exists.}
cache_dir: {type: str, returned: unless provisioning, description: The cache.}
work_dir: {type: str, returned: for a sweep, description: The directory for clusters.}
mount_point: {type: str, returned: for a sweep, description: The provisioned mount beneath it.}
python: {type: str, returned: for a sweep, description: The Python that has psycopg.}
machine: {type: str, returned: for a sweep, description: The same for two names of one host.}
timings: {type: dict, returned: for a sweep, description: How long earlier runs took.}
tuning_record: {type: str, returned: for a sweep, description: The path of tuning.json.}
unprovisioned: {type: list, returned: for a sweep, description: Sentences on wishes that it lacks.}
"""

PROVISIONED_PYTHON = Path("/opt/pgbenchctl/venv/bin/python")
PROVISION = "run `pgbenchctl provision` with this inventory"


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
    path = Path(module.params["storage_state_dir"], "storage.json")
    try:
        storage = json.loads(path.read_bytes())
        return {"mount_point": storage["mount_point"], "uuid": storage["uuid"]}
    except FileNotFoundError:
        if module.params["device"] and not module.params["work_dir"]:
            message = f"the inventory names {module.params['device']}, which is not provisioned"
            raise RefusedError(message, PROVISION) from None
        return None
    except (ValueError, KeyError, TypeError):
        raise RefusedError(f"{path} is damaged", PROVISION) from None


def check_mounted(storage: dict[str, str]) -> None:
    """Refuse a sweep that would measure, and fill, another disk under the mount point."""
    mount_point = storage["mount_point"]
    if not os.path.ismount(mount_point):
        raise RefusedError(f"the provisioned storage is not mounted on {mount_point}", PROVISION)
    listing = ["findmnt", "--noheadings", "--output=FSTYPE,UUID", f"--mountpoint={mount_point}"]
    said = programs.text(programs.attempt(*listing).stdout)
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
    """Return what two names of one host share. Its lock reaches as far as its network namespace."""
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


def unprovisioned(variables: dict[str, Any], tuned: places.Places) -> list[str]:
    """Return sentences on the tuning that the inventory asks for, and provisioning has not seen."""
    try:
        wishes = read_wishes(variables, tuned)
        provisioned = record.load(tuned).wishes if wishes else None
    except RefusedError as error:
        return [
            f"The inventory's tuning is not in force: {error.message}. To mend that, {error.hint}."
        ]
    if provisioned is None:
        return []
    new = [
        f"bench_tuning_{item}: {value}"
        for item, value in wishes.items()
        if provisioned.get(item) != value
    ]
    return [f"The inventory asks for {', '.join(new)}. To get that, {PROVISION}."] if new else []


def for_sweep(module: AnsibleModule, cache: Path) -> dict[str, Any]:
    storage = provisioned_storage(module)
    default = Path(storage["mount_point"], "pgbenchctl") if storage else cache / "work"
    work = Path(module.params["work_dir"] or default).absolute()
    mount_point = ""
    if storage and work.resolve().is_relative_to(Path(storage["mount_point"]).resolve()):
        check_mounted(storage)
        mount_point = storage["mount_point"]
    check_usable(work, "work", "choose another with --work-dir")
    tuned = places.locate(module.params["tuning_root"], module.params["tuning_state_dir"])
    return {
        "work_dir": str(work),
        "mount_point": mount_point,
        "python": runner_python(),
        "machine": machine(),
        "timings": earlier_timings(cache),
        "tuning_record": str(tuned.record),
        "unprovisioned": unprovisioned(module.params["tuning_wishes"], tuned),
    }


def locate(module: AnsibleModule) -> dict[str, Any]:
    purpose = module.params["purpose"]
    if sys.platform != "linux":
        raise RefusedError("a bench host must run Linux")
    try:
        account = pwd.getpwnam(module.params["user"])
    except KeyError:
        account = None
    if account and account.pw_uid == 0:
        raise RefusedError("PostgreSQL does not run as root", "choose another bench_host_user")
    found: dict[str, Any] = {"root": os.geteuid() == 0, "user_exists": bool(account)}
    if purpose == "provision":
        with nullcontext() if module.check_mode else idle_host("nothing was changed"):
            return found
    cache = Path(module.params["cache_dir"] or default_cache()).absolute()
    hint = "move it: with PGBENCHCTL_CACHE_DIR, or with bench_host_cache_dir in an inventory"
    check_usable(cache, "cache", hint)
    found["cache_dir"] = str(cache)
    return found | for_sweep(module, cache) if purpose == "sweep" else found


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "purpose": {
                "type": "str",
                "required": True,
                "choices": ["provision", "sweep", "clean"],
            },
            "user": {"type": "str", "required": True},
            "cache_dir": {"type": "str"},
            "work_dir": {"type": "str"},
            "device": {"type": "str"},
            "storage_state_dir": {"type": "str", "required": True},
            "tuning_root": {"type": "str", "required": True},
            "tuning_state_dir": {"type": "str", "required": True},
            "tuning_wishes": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    with reporting_errors(module):
        module.exit_json(**locate(module))


if __name__ == "__main__":
    main()
