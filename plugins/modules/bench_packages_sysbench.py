"""Makes sure of sysbench before a sweep compiles anything."""

import os
import shutil

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_packages import apt
from ..module_utils.bench_packages.errors import InstallError, RefusedError

# Only sysbench is needed. The others add raw output to a run.
PACKAGES = {"sysbench": "sysbench", "vmstat": "procps", "iostat": "sysstat"}


def provide(program: str, *, pretend: bool) -> list[str]:
    """Returns the packages that it installs."""
    if shutil.which(program) and (program.startswith("/") or "/" not in program):
        return []
    if program != "sysbench":
        raise RefusedError(
            f"--sysbench: the host has no program {program}", "give its absolute path there"
        )
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise RefusedError(
            "the sysbench engine needs sysbench, which this host lacks",
            "on Debian or Ubuntu, run: sudo apt-get install sysbench sysstat; or give --sysbench",
        )
    missing = [package for name, package in PACKAGES.items() if not shutil.which(name)]
    if not pretend:
        apt.prepare(missing)
        apt.install(missing)
    return missing


def main() -> None:
    module = AnsibleModule({"program": {"type": "str", "required": True}}, supports_check_mode=True)
    try:
        packages = provide(module.params["program"], pretend=module.check_mode)
    except InstallError as error:
        module.fail_json(refused=error.refused, msg=error.message, hint=error.hint)
    module.exit_json(changed=bool(packages), packages=packages)


if __name__ == "__main__":
    main()
