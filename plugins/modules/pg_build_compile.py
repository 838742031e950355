"""Compiles one build that pg_build_plan found missing."""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import cgroups, hangup
from ..module_utils.bench_common.errors import TaskError, reporting_errors
from ..module_utils.pg_build.building import build
from ..module_utils.pg_build.cache import Cache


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
    jobs = params["jobs"] or cgroups.usable_cpus()
    made = []
    with reporting_errors(module), hangup.watched():
        try:
            if not module.check_mode:
                made = build(Cache(Path(params["cache_dir"])), params["build"], jobs)
        except (TaskError, OSError) as error:
            if not params["build"]["is_instrumented"]:
                raise
            # A sweep can do without it, and then says that reach is unknown.
            module.warn(str(error))
    module.exit_json(changed=module.check_mode or bool(made), made=made)


if __name__ == "__main__":
    main()
