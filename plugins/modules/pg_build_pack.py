"""This module reads the builds' paths on the controller, and packs a parcel for each host."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import TaskError
from ..module_utils.pg_build import parcels
from ..module_utils.pg_build.packing import Packer

DOCUMENTATION = """
module: pg_build_pack
short_description: Pack the builds' sources and patches for each host
description:
  - Run it once, on the controller. It reads each path once, so all hosts get the same state of it.
  - A path that cannot be read fails only the hosts that need it, in C(pg_build_plan).
author: pgbenchctl
options:
  requests:
    type: list
    elements: dict
    required: true
    description: Each has a C(host), its C(builds), and the C(held) from its C(pg_build_inbox).
"""
EXAMPLES = """
- name: Pack the sources
  pgbenchctl.bench.pg_build_pack:
    requests:
      - host: bench1
        builds: [{name: mine, tree: /src/postgres}]
        held: "{{ hostvars.bench1.inbox.held }}"
  run_once: true
  delegate_to: localhost
"""
RETURN = """
directory: {type: str, returned: success, description: It has the parcels. The caller removes it.}
parcels: {type: dict, returned: success, description: The path of each host's parcel.}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={"requests": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    # pgbenchctl sets this variable, and removes the directory even if it has killed the playbook.
    local_temp = os.environ.get("ANSIBLE_LOCAL_TEMP", "")
    parent = Path(local_temp if local_temp.startswith("/") else tempfile.gettempdir())
    try:
        with ExitStack() as on_failure:
            outbox = parcels.private_directory(parent)
            on_failure.callback(shutil.rmtree, outbox)
            with tempfile.TemporaryDirectory(dir=outbox) as scratch:
                packer = Packer(Path(scratch), outbox)
                packed = {
                    each["host"]: str(packer.parcel(each["builds"], each["held"].split()))
                    for each in module.params["requests"]
                }
            on_failure.pop_all()
    except (TaskError, OSError) as error:
        module.fail_json(
            msg=f"cannot pack the sources on the controller: {error}",
            hint=f"check that they can be read, and the free space in {parent}",
            explained=True,
        )
    module.exit_json(directory=str(outbox), parcels=packed)


if __name__ == "__main__":
    main()
