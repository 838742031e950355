"""Chooses the host's cache and work directories, and checks that they can be written."""

import os
import pwd
import sys
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule


def default_cache() -> Path:
    # Root's home is closed to the account that runs the servers.
    if os.geteuid() == 0:
        return Path("/var/cache/pgbenchctl")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pgbenchctl")


def why_unusable(directory: Path) -> str | None:
    if "$" in str(directory):
        return "Ansible would take its $ for a variable, and write somewhere else"
    nearest = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    if not nearest.is_dir():
        return f"{nearest} is not a directory"
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"{nearest} is not writable"
    return None


def main() -> None:
    module = AnsibleModule(
        argument_spec={name: {"type": "str"} for name in ("cache_dir", "work_dir", "user")},
        supports_check_mode=True,
    )
    if sys.platform != "linux":
        module.fail_json(msg="a bench host must run Linux", refused=True)
    cache = Path(module.params["cache_dir"] or default_cache()).absolute()
    work = Path(module.params["work_dir"] or cache / "work").absolute()
    for kind, directory, hint in (
        ("cache", cache, "set PGBENCHCTL_CACHE_DIR to a directory that you can write"),
        ("work", work, "choose another with --work-dir"),
    ):
        if problem := why_unusable(directory):
            message = f"cannot use {directory} as the {kind} directory: {problem}"
            module.fail_json(msg=message, hint=hint, refused=True)
    try:
        user_exists = bool(pwd.getpwnam(module.params["user"]))
    except KeyError:
        user_exists = False
    module.exit_json(
        cache_dir=str(cache), work_dir=str(work), root=os.geteuid() == 0, user_exists=user_exists
    )


if __name__ == "__main__":
    main()
