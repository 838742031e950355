"""This module keeps the record of which timers and services were active before the tuning."""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.bench_tuning.places import locate
from ..module_utils.bench_tuning.units import plan_units

DOCUMENTATION = """
module: bench_tuning_units
short_description: Record which units were active, and list what is to be done to them
description:
  - It changes no unit. The tasks of the role bench_tuning do that, and report the changes.
author: pgbenchctl
options:
  root: {type: str, required: true, description: The directory that holds C(etc) and C(run).}
  state_dir: {type: str, required: true, description: The directory of the record.}
  quiet: {type: list, elements: str, required: true, description: The units that must not run.}
  forget: {type: list, elements: str, default: [], description: The units that have been put back.}
"""
EXAMPLES = """
- name: Note whether the timer was active
  pgbenchctl.bench.bench_tuning_units:
    root: /
    state_dir: /etc/pgbenchctl
    quiet: [fstrim.timer]
"""
RETURN = """
to_quiet: {type: list, returned: success, description: Those of O(quiet) that the host has.}
to_stop: {type: list, returned: success, description: Those of them that are active.}
to_release: {type: list, returned: success, description: The other units in the record.}
to_start: {type: list, returned: success, description: Those of them that were active.}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "str", "required": True},
            "state_dir": {"type": "str", "required": True},
            "quiet": {"type": "list", "elements": "str", "required": True},
            "forget": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    params = module.params
    with reporting_errors(module):
        places = locate(params["root"], params["state_dir"])
        work = plan_units(
            places, params["quiet"], forget=params["forget"], pretend=module.check_mode
        )
    module.exit_json(changed=False, **asdict(work))


if __name__ == "__main__":
    main()
