"""This module compiles one build that pg_build_plan found missing."""

import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common import cgroups, hangup
from ..module_utils.bench_common.errors import TaskError, reporting_errors
from ..module_utils.pg_build.building import build
from ..module_utils.pg_build.cache import Cache

DOCUMENTATION = """
module: pg_build_compile
short_description: Compile one planned build of PostgreSQL into the cache
description:
  - It waits for any other sweep, and does nothing if the cache has the build by then.
  - After a small change, it makes the build's instrumented copy at the same time.
  - An instrumented build that fails gives only a warning.
author: pgbenchctl
options:
  build: {type: dict, required: true, description: An entry of C(missing) from C(pg_build_plan).}
  cache_dir: {type: str, required: true, description: The cache that the build was planned for.}
  jobs: {type: int, required: true, description: "Compilers to run at once, or 0 for one per CPU."}
"""
EXAMPLES = """
- name: Compile the builds that are not cached
  pgbenchctl.bench.pg_build_compile:
    build: "{{ item }}"
    cache_dir: /var/cache/pgbenchctl
    jobs: 0
  loop: "{{ plan.missing }}"
"""
RETURN = """
made: {type: list, returned: success, description: The cache keys of the builds that were made.}
"""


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
            # A sweep can do without an instrumented build, and then says that reach is unknown.
            module.warn(str(error))
    module.exit_json(changed=module.check_mode or bool(made), made=made)


if __name__ == "__main__":
    main()
