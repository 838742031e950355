"""This module makes a directory for the controller's parcel, and says what need not be sent."""

import tempfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.pg_build import parcels, receiving
from ..module_utils.pg_build.cache import Cache
from ..module_utils.pg_build.store import Store

DOCUMENTATION = """
module: pg_build_inbox
short_description: Prepare a host to receive sources from the controller
description:
  - It makes a private temporary directory, even in check mode. C(pg_build_plan) removes it.
  - It lists what the cache holds already, so that C(pg_build_pack) can leave that out.
author: pgbenchctl
options:
  cache_dir: {type: str, required: true, description: The host's cache. It is only read.}
"""
EXAMPLES = """
- name: See which sources the host has
  pgbenchctl.bench.pg_build_inbox:
    cache_dir: /var/cache/pgbenchctl
  register: inbox
"""
RETURN = """
directory: {type: str, returned: success, description: The C(inbox) for C(pg_build_plan).}
file: {type: str, returned: success, description: The path to copy the parcel to.}
held:
  type: str
  returned: success
  description: The short ids of git objects and tarballs that the host has, separated by spaces.
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={"cache_dir": {"type": "str", "required": True}}, supports_check_mode=True
    )
    with reporting_errors(module):
        cache, scratch = Cache(Path(module.params["cache_dir"])), Path(module.tmpdir)
        held = receiving.held(Store(scratch / "sources", scratch, also_read=cache.store))
        inbox = parcels.private_directory(Path(tempfile.gettempdir()))
    # The ids go in one string, since Ansible is slow with long lists.
    module.exit_json(directory=str(inbox), file=str(inbox / parcels.FILE_NAME), held=" ".join(held))


if __name__ == "__main__":
    main()
