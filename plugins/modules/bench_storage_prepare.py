"""This module formats the bench device if that is safe, and mounts it now and at boot."""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.bench_storage.provisioning import provision

DOCUMENTATION = """
module: bench_storage_prepare
short_description: Format a device if that is safe, and mount it
description:
  - Every refusal comes before the first change. The README of the role bench_storage lists them.
  - A filesystem with the label C(pgbenchctl) is kept.
author: pgbenchctl
options:
  device: {type: str, required: true, description: The disk or partition.}
  filesystem: {type: str, required: true, description: C(xfs) or C(ext4).}
  mount_point: {type: str, required: true, description: A new or empty directory.}
  mount_options: {type: list, elements: str, required: true, description: The mount options.}
  wipe:
    type: list
    elements: str
    required: true
    description: Tokens of the contents, or names of the devices, that may be destroyed.
  wipe_of_other_hosts:
    type: list
    elements: str
    default: []
    description: What other hosts list for wiping. A name that they share is not enough.
  fstab: {type: str, required: true, description: The file that mounts it at boot.}
  state_dir: {type: str, required: true, description: The directory of the module's records.}
  only_refuse: {type: bool, default: false, description: "Refuse and warn, but change nothing."}
"""
EXAMPLES = """
- name: Format and mount the bench device
  pgbenchctl.bench.bench_storage_prepare:
    device: /dev/disk/by-id/nvme-MODEL_SERIAL
    filesystem: xfs
    mount_point: /srv/pgbenchctl
    mount_options: [noatime]
    wipe: [content-0123456789ab]
    fstab: /etc/fstab
    state_dir: /etc/pgbenchctl
"""
RETURN = """
changes: {type: list, returned: success, description: "What was done, or would be."}
notices: {type: list, returned: success, description: The warnings.}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "device": {"type": "str", "required": True},
            "filesystem": {"type": "str", "required": True},
            "mount_point": {"type": "str", "required": True},
            "mount_options": {"type": "list", "elements": "str", "required": True},
            "wipe": {"type": "list", "elements": "str", "required": True},
            "wipe_of_other_hosts": {"type": "list", "elements": "str", "default": []},
            "fstab": {"type": "str", "required": True},
            "state_dir": {"type": "str", "required": True},
            "only_refuse": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    only_refuse = module.params["only_refuse"]
    with reporting_errors(module):
        changes, notices = provision(module.params, pretend=module.check_mode or only_refuse)
    for notice in notices:
        module.warn(notice)
    if only_refuse:
        module.exit_json(changed=False, changes=[], notices=notices)
    module.exit_json(changed=bool(changes), changes=changes, notices=notices)


if __name__ == "__main__":
    main()
