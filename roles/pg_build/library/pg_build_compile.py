"""Compiles one build that pg_build_plan found missing."""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.pg_build import hangup
from ..module_utils.pg_build.building import build
from ..module_utils.pg_build.cache import Cache
from ..module_utils.pg_build.errors import BuildError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "build": {"type": "dict", "required": True},
            "cache_dir": {"type": "str", "required": True},
            "jobs": {"type": "int", "required": True},
        },
        supports_check_mode=True,
    )
    params = module.params
    # The account that runs the servers must be able to read them.
    os.umask(0o022)
    jobs = params["jobs"] or len(os.sched_getaffinity(0))
    try:
        with hangup.watched():
            cache = Cache(Path(params["cache_dir"]))
            made = [] if module.check_mode else build(cache, params["build"], jobs)
    except (BuildError, OSError) as error:
        if params["build"]["is_instrumented"]:
            # A sweep can do without it, and then says that reach is unknown.
            module.warn(str(error))
            module.exit_json(changed=False)
        if isinstance(error, OSError):
            module.fail_json(msg=str(error))
        else:
            module.fail_json(
                msg=error.message, hint=error.hint, refused=error.refused, explained=True
            )
    module.exit_json(changed=module.check_mode or bool(made), made=made)


if __name__ == "__main__":
    main()
