"""This module sets the kernel's knobs, or puts back their earlier values."""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.bench_tuning.knobs import Knobs
from ..module_utils.bench_tuning.places import locate
from ..module_utils.bench_tuning.wishes import read_wishes

DOCUMENTATION = """
module: bench_tuning_knobs
short_description: Set the kernel's knobs, and record their earlier values
description:
  - A knob that is no longer wished for gets its earlier value back.
  - A wish that the host does not meet is a warning, and is recorded for the reports of sweeps.
author: pgbenchctl
options:
  root: {type: str, required: true, description: The directory that holds C(sys) and C(proc).}
  state_dir: {type: str, required: true, description: The directory of the record.}
  wishes:
    type: dict
    required: true
    description: The variables of the role bench_tuning, without its prefix.
  only_refuse: {type: bool, default: false, description: "Refuse nonsense, but change nothing."}
"""
EXAMPLES = """
- name: Set the knobs
  pgbenchctl.bench.bench_tuning_knobs:
    root: /
    state_dir: /etc/pgbenchctl
    wishes: {governor: performance, turbo: false}
"""
RETURN = """
changes: {type: list, returned: success, description: "What was done, or would be."}
notices: {type: list, returned: success, description: The warnings.}
wishes: {type: dict, returned: success, description: "The wishes, each in one spelling."}
at_boot: {type: list, returned: success, description: The path and value of each write at boot.}
state_dir: {type: str, returned: success, description: The directory of the record.}
unit_dir: {type: str, returned: success, description: The directory for units.}
may_call_systemd: {type: bool, returned: success, description: Whether a manager runs this root.}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "str", "required": True},
            "state_dir": {"type": "str", "required": True},
            "wishes": {"type": "dict", "required": True},
            "only_refuse": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    with reporting_errors(module):
        places = locate(module.params["root"], module.params["state_dir"])
        wishes = read_wishes(module.params["wishes"], places)
        knobs = Knobs(places, wishes, pretend=module.check_mode)
        unit_dir = places.below("etc/systemd/system")
        if not module.params["only_refuse"]:
            knobs.converge()
        at_boot = [
            {"path": str(places.root / knob), "value": value}
            for knob, value in knobs.held.items()
            if places.has_systemd
        ]
    for notice in knobs.notices:
        module.warn(notice)
    module.exit_json(
        changed=bool(knobs.changes),
        changes=knobs.changes,
        notices=knobs.notices,
        wishes=wishes,
        at_boot=at_boot,
        state_dir=str(places.state_dir),
        unit_dir=str(unit_dir),
        may_call_systemd=places.may_call_systemd,
    )


if __name__ == "__main__":
    main()
