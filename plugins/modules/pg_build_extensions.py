"""This module builds each arm's extension for its server, unless the cache has it."""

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

DOCUMENTATION = """
module: pg_build_extensions
short_description: Build extensions with PGXS into the cache
description:
  - Each extension is built for one server, whose own files are only read.
  - An instrumented build that fails gives only a warning. Check mode is not supported.
author: pgbenchctl
options:
  extensions:
    type: list
    elements: dict
    required: true
    description:
      - Each has a C(name) for the result, a C(label) for messages, and the key of its C(archive).
      - It is built for its C(build) if that is among the builds, and otherwise for its C(server).
      - With C(instrument), it also gets an instrumented build.
  archives: {type: dict, required: true, description: "Each source by key, as a .tar.gz in base64."}
  servers: {type: dict, required: true, description: The C(servers) from C(pg_server_install).}
  builds: {type: dict, required: true, description: The C(builds) from C(pg_build_plan).}
  cache_dir: {type: str, required: true, description: All is kept in its directory C(builds).}
  install_packages: {type: bool, required: true, description: Install missing tools with apt.}
  jobs: {type: int, required: true, description: "Compilers to run at once, or 0 for one per CPU."}
"""
EXAMPLES = """
- name: Build an extension for an installed server
  pgbenchctl.bench.pg_build_extensions:
    extensions:
      - {name: a1, label: mine, archive: source, build: "", server: "18", instrument: false}
    archives: {source: "{{ archive_in_base64 }}"}
    servers: {"18": {prefix: /usr/lib/postgresql/18}}
    builds: {}
    cache_dir: /var/cache/pgbenchctl
    install_packages: true
    jobs: 0
"""
RETURN = """
extensions:
  type: dict
  returned: success
  description:
    - By name, each has its C(directory), C(server_root), C(libraries), C(extensions) and C(cached).
    - C(instrumented) is the directory of its instrumented build, if it has one.
"""


def _install(module: AnsibleModule, wanted: dict[str, Any]) -> dict[str, Any]:
    params = module.params
    cache = Cache(Path(params["cache_dir"]))
    jobs = params["jobs"] or cgroups.usable_cpus()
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
            # A sweep can do without an instrumented build, and then says that reach is unknown.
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
        installed = {wanted["name"]: _install(module, wanted) for wanted in params["extensions"]}
    changed = not all(extension["cached"] for extension in installed.values())
    module.exit_json(changed=changed, extensions=installed)


if __name__ == "__main__":
    main()
