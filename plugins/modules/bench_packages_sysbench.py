"""This module makes sure of sysbench, before a sweep compiles anything."""

import shutil

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import apt
from ..module_utils.bench_common.errors import RefusedError, reporting_errors

DOCUMENTATION = """
module: bench_packages_sysbench
short_description: Install sysbench, vmstat and iostat if sysbench is missing
description:
  - It installs only as root, with apt. Otherwise it refuses a host without sysbench.
author: pgbenchctl
options:
  program: {type: str, required: true, description: The name or absolute path of sysbench.}
"""
EXAMPLES = """
- name: Look for sysbench
  pgbenchctl.bench.bench_packages_sysbench:
    program: sysbench
"""
RETURN = """
packages: {type: list, returned: success, description: "What was installed, or would be."}
"""

# Only sysbench is needed. The others add raw output to a run.
PACKAGES = {"sysbench": "sysbench", "vmstat": "procps", "iostat": "sysstat"}


def provide(program: str, *, pretend: bool) -> list[str]:
    """Return the packages that it installs."""
    if shutil.which(program) and (program.startswith("/") or "/" not in program):
        return []
    if program != "sysbench":
        raise RefusedError(
            f"--sysbench: the host has no program {program}", "give its absolute path there"
        )
    if not apt.can_install():
        raise RefusedError(
            "the sysbench engine needs sysbench, which this host lacks",
            "on Debian or Ubuntu, run: sudo apt-get install sysbench sysstat; or give --sysbench",
        )
    missing = [package for name, package in PACKAGES.items() if not shutil.which(name)]
    if not pretend:
        apt.install(missing)
    return missing


def main() -> None:
    module = AnsibleModule({"program": {"type": "str", "required": True}}, supports_check_mode=True)
    with reporting_errors(module):
        packages = provide(module.params["program"], pretend=module.check_mode)
    module.exit_json(changed=bool(packages), packages=packages)


if __name__ == "__main__":
    main()
