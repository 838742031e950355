"""Makes sure of perf before anything is compiled or loaded."""

import os
import platform
import shutil
import subprocess

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_packages import apt
from ..module_utils.bench_packages.errors import InstallError, RefusedError


def _works() -> bool:
    """Ubuntu's perf is a script, which fails without the tools for the running kernel."""
    found = shutil.which("perf")
    return bool(found and not subprocess.run([found, "version"], capture_output=True).returncode)


def _package() -> str:
    ubuntu = "ubuntu" in " ".join(platform.freedesktop_os_release().values()).lower()
    return f"linux-tools-{platform.release()}" if ubuntu else "linux-perf"


def provide(*, pretend: bool) -> list[str]:
    """Returns the packages that it installs."""
    if _works():
        return []
    if not shutil.which("apt-get"):
        raise RefusedError("--perf needs perf, which this host lacks", "install it there")
    package = _package()
    if os.geteuid() != 0:
        raise RefusedError(
            "--perf needs perf, which this host lacks", f"run: sudo apt-get install {package}"
        )
    if not pretend:
        apt.prepare([package])
        apt.install([package])
    return [package]


def main() -> None:
    module = AnsibleModule({}, supports_check_mode=True)
    try:
        packages = provide(pretend=module.check_mode)
    except InstallError as error:
        module.fail_json(refused=error.refused, msg=error.message, hint=error.hint)
    module.exit_json(changed=bool(packages), packages=packages)


if __name__ == "__main__":
    main()
