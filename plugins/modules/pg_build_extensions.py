"""Builds each arm's extension for its server, unless the cache has it."""

import base64
import os
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import cgroups, hangup
from ..module_utils.bench_common.errors import TaskError, reporting_errors
from ..module_utils.bench_common.lock import quiet_host
from ..module_utils.pg_build.cache import Cache
from ..module_utils.pg_build.extension.building import Extension
from ..module_utils.pg_build.extension.server import Server
from ..module_utils.pg_build.packages import Installer


def _install(module: AnsibleModule, wanted: dict[str, Any]) -> dict[str, Any]:
    params = module.params
    cache, jobs = Cache(Path(params["cache_dir"])), params["jobs"] or cgroups.usable_cpus()
    server = params["builds"].get(wanted["build"]) or params["servers"][wanted["server"]]
    archive = base64.b64decode(params["archives"][wanted["archive"]])

    def install(instrumented: bool) -> dict[str, Any]:
        extension = Extension(
            wanted["label"], archive, Server(Path(server["prefix"])), instrumented
        )
        with quiet_host(), cache.locked():
            return extension.installed(cache, jobs)

    installed = install(instrumented=False)
    if wanted["instrument"]:
        try:
            installed["instrumented"] = install(instrumented=True)["directory"]
        except TaskError as error:
            # A sweep can do without it, and then says that reach is unknown.
            module.warn(error.message)
    return installed


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "extensions": {"type": "list", "elements": "dict", "required": True},
            "archives": {"type": "dict", "required": True},
            "servers": {"type": "dict", "required": True},
            "builds": {"type": "dict", "required": True},
            "cache_dir": {"type": "str", "required": True},
            "install_packages": {"type": "bool", "required": True},
            "jobs": {"type": "int", "required": True},
        },
    )
    params = module.params
    os.umask(0o022)
    with reporting_errors(module), hangup.watched():
        installer = Installer(allowed=params["install_packages"], pretend=False)
        installer.ensure(["gcc", "make", "libc6-dev"], "gcc")
        installed = {own["name"]: _install(module, own) for own in params["extensions"]}
    changed = not all(own["cached"] for own in installed.values())
    module.exit_json(changed=changed, extensions=installed)


if __name__ == "__main__":
    main()
