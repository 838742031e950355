"""Makes a temporary directory for a parcel from the controller, and says what it need not have."""

import tempfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.bench_common.errors import reporting_errors
from ..module_utils.pg_build import parcels, receiving
from ..module_utils.pg_build.cache import Cache
from ..module_utils.pg_build.store import Store


def main() -> None:
    module = AnsibleModule(
        argument_spec={"cache_dir": {"type": "str", "required": True}}, supports_check_mode=True
    )
    with reporting_errors(module):
        cache, scratch = Cache(Path(module.params["cache_dir"])), Path(module.tmpdir)
        held = receiving.held(Store(scratch / "sources", scratch, also_read=cache.store))
        inbox = parcels.private_directory(Path(tempfile.gettempdir()))
    # As one string, since Ansible is slow with long lists.
    module.exit_json(directory=str(inbox), file=str(inbox / parcels.FILE_NAME), held=" ".join(held))


if __name__ == "__main__":
    main()
