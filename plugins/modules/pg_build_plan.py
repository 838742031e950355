"""Reads the sources, applies the patches, sees to packages, and finds what is left to compile."""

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
    with reporting_errors(module), ExitStack() as held:
        held.enter_context(hangup.watched())
        inbox = params["inbox"]
        parcel = held.enter_context(receiving.take_parcel(Path(inbox))) if inbox else None
        cache = Cache(Path(params["cache_dir"]))
        if module.check_mode:
            scratch = Path(module.tmpdir)
            store = Store(scratch / "sources", scratch, also_read=cache.store)
            downloads = [scratch, cache.downloads]
        else:
            held.enter_context(quiet_host())
            held.enter_context(cache.locked())
            store, downloads = Store(cache.store, cache.scratch), [cache.downloads]
        paths = receiving.ShippedPaths(store, parcel) if parcel else None
        releases = Releases(params["mirror"], downloads, params["tag_repository"])
        planner = Planner(cache, store, releases, installer, paths)
        plan = planner.plan(params["builds"], params["presets"])
    module.exit_json(changed=bool(installer.installed), packages=installer.installed, **plan)


if __name__ == "__main__":
    main()
