"""This module makes sure of perf, before a sweep compiles or loads anything."""

import platform

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import apt, programs
from ..module_utils.bench_common.errors import RefusedError, reporting_errors

DOCUMENTATION = """
module: bench_packages_perf
short_description: Install perf if it is missing, and check that it runs
description:
  - It installs only as root, with apt. Otherwise it refuses a host without perf.
author: pgbenchctl
options: {}
"""
EXAMPLES = """
- name: Look for perf
  pgbenchctl.bench.bench_packages_perf:
"""
RETURN = """
packages: {type: list, returned: success, description: "What was installed, or would be."}
"""


def _complaint() -> str | None:
    """Return why perf does not run. Ubuntu's is a script, which needs the kernel's own tools."""
    done = programs.attempt("perf", "version")
    return programs.text(done.stderr) if done.returncode else None


def _packages() -> list[str]:
    if "ubuntu" in " ".join(platform.freedesktop_os_release().values()).lower():
        return ["linux-tools-common", f"linux-tools-{platform.release()}"]
    return ["linux-perf"]


def provide(*, pretend: bool) -> list[str]:
    """Return the packages that it installs."""
    if _complaint() is None:
        return []
    packages = _packages()
    if not apt.can_install():
        raise RefusedError(
            "--perf needs perf, which this host lacks",
            f"on Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}",
        )
    if not pretend:
        apt.install(packages)
        if (complaint := _complaint()) is not None:
            raise RefusedError(
                f"perf does not run, although {' and '.join(packages)} is installed:\n{complaint}",
                f"build it from tools/perf of the source of Linux {platform.release()}, "
                "and put it in /usr/local/bin",
            )
    return packages


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    with reporting_errors(module):
        packages = provide(pretend=module.check_mode)
    module.exit_json(changed=bool(packages), packages=packages)


if __name__ == "__main__":
    main()
