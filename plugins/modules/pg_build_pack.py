"""Runs once, on the controller: reads the builds' paths and packs a parcel for each host."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import TaskError
from ..module_utils.pg_build import parcels
from ..module_utils.pg_build.packing import Packer


def main() -> None:
    module = AnsibleModule(
        argument_spec={"requests": {"type": "list", "elements": "dict", "required": True}},
        supports_check_mode=True,
    )
    # pgbenchctl removes the directory that it names there, even after it has killed the playbook.
    named = os.environ.get("ANSIBLE_LOCAL_TEMP", "")
    parent = Path(named if named.startswith("/") else tempfile.gettempdir())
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
