"""This module reads and patches the sources, installs packages, and finds what to compile."""

import os
from contextlib import ExitStack
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import hangup
from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.bench_common.lock import quiet_host
from ..module_utils.pg_build import receiving
from ..module_utils.pg_build.cache import Cache
from ..module_utils.pg_build.packages import Installer
from ..module_utils.pg_build.planning import Planner
from ..module_utils.pg_build.releases import Releases
from ..module_utils.pg_build.store import Store

DOCUMENTATION = """
module: pg_build_plan
short_description: Read and patch PostgreSQL's sources, and find what is left to compile
description:
  - It waits for any other sweep, and compiles no build. C(pg_build_compile) does that.
  - Check mode reads the sources and tries the patches in a temporary directory.
author: pgbenchctl
options:
  builds:
    type: list
    elements: dict
    required: true
    description: The builds. The README of the role pg_build lists their keys.
  presets: {type: dict, required: true, description: The C(cflags) and C(ldflags) of named builds.}
  cache_dir: {type: str, required: true, description: All is kept in its directory C(builds).}
  mirror: {type: str, required: true, description: The URL that releases come from.}
  tag_repository:
    type: str
    required: true
    description: It has the tags of prereleases that the mirror lacks. If empty, those are refused.
  install_packages:
    type: bool
    required: true
    description: Install missing tools and libraries with apt. Otherwise they are only named.
  inbox:
    type: str
    description: The directory from C(pg_build_inbox). Without it, paths are read on the host.
"""
EXAMPLES = """
- name: Plan a patched build
  pgbenchctl.bench.pg_build_plan:
    builds:
      - {name: mine, release: "18.4", preset: o3, patches: [/src/0001.patch]}
    presets: {o3: {cflags: -O3}}
    cache_dir: /var/cache/pgbenchctl
    mirror: https://ftp.postgresql.org/pub/source
    tag_repository: https://git.postgresql.org/git/postgresql.git
    install_packages: true
  register: plan
"""
RETURN = """
builds:
  type: dict
  returned: success
  description: By name, each build has its C(prefix), C(version), C(key), C(source) and more.
missing: {type: list, returned: success, description: The builds that are left to compile.}
packages: {type: list, returned: success, description: "What was installed, or would be."}
uncommitted:
  type: dict
  returned: success
  description: By source, its uncommitted changes as a patch in base64, unless large or binary.
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "builds": {"type": "list", "elements": "dict", "required": True},
            "presets": {"type": "dict", "required": True},
            "cache_dir": {"type": "str", "required": True},
            "mirror": {"type": "str", "required": True},
            "tag_repository": {"type": "str", "required": True},
            "install_packages": {"type": "bool", "required": True},
            "inbox": {"type": "str"},
        },
        supports_check_mode=True,
    )
    params = module.params
    os.umask(0o022)
    installer = Installer(allowed=params["install_packages"], pretend=module.check_mode)
    with reporting_errors(module), ExitStack() as stack:
        stack.enter_context(hangup.watched())
        inbox = params["inbox"]
        parcel = stack.enter_context(receiving.take_parcel(Path(inbox))) if inbox else None
        cache = Cache(Path(params["cache_dir"]))
        if module.check_mode:
            scratch = Path(module.tmpdir)
            store = Store(scratch / "sources", scratch, also_read=cache.store)
            downloads = [scratch, cache.downloads]
        else:
            stack.enter_context(quiet_host())
            stack.enter_context(cache.locked())
            store = Store(cache.store, cache.scratch)
            downloads = [cache.downloads]
        paths = receiving.ShippedPaths(store, parcel) if parcel else None
        releases = Releases(params["mirror"], downloads, params["tag_repository"])
        planner = Planner(cache, store, releases, installer, paths)
        plan = planner.plan(params["builds"], params["presets"])
    module.exit_json(changed=bool(installer.installed), packages=installer.installed, **plan)


if __name__ == "__main__":
    main()
