"""Reads the sources, applies the patches, sees to packages, and finds what is left to compile."""

import os
from contextlib import ExitStack
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pg_build.cache import Cache, quiet_host
from ansible.module_utils.pg_build.errors import BuildError
from ansible.module_utils.pg_build.packages import Installer
from ansible.module_utils.pg_build.planning import Planner
from ansible.module_utils.pg_build.releases import Releases
from ansible.module_utils.pg_build.store import Store


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "builds": {"type": "list", "elements": "dict", "required": True},
            "presets": {"type": "dict", "required": True},
            "cache_dir": {"type": "str", "required": True},
            "mirror": {"type": "str", "required": True},
            "install_packages": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    params = module.params
    os.umask(0o022)
    installer = Installer(allowed=params["install_packages"], pretend=module.check_mode)
    try:
        with ExitStack() as held:
            cache = Cache(Path(params["cache_dir"]))
            if module.check_mode:
                scratch = Path(module.tmpdir)
                store = Store(scratch / "sources", scratch, also_read=cache.store)
                downloads = [scratch, cache.downloads]
            else:
                held.enter_context(quiet_host())
                held.enter_context(cache.locked())
                store, downloads = Store(cache.store, cache.scratch), [cache.downloads]
            planner = Planner(cache, store, Releases(params["mirror"], downloads), installer)
            plan = planner.plan(params["builds"], params["presets"])
    except BuildError as error:
        module.fail_json(msg=error.message, hint=error.hint, refused=error.refused)
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=bool(installer.installed), packages=installer.installed, **plan)


if __name__ == "__main__":
    main()
