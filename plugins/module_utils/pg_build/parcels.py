"""A parcel takes the paths of builds from the controller to a host. Both use this module.

A parcel is a zip file. Its manifest has "trees", by the name of their source, and "files", by their
path. An entry has what was read, or else a "refusal". The host raises a refusal when it needs that
entry, so it fails just as it would on paths of its own, and no other host fails with it. The other
members are a git pack, and the files under their digests. They leave out what the host holds.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

FILE_NAME = "parcel.zip"
MANIFEST = "manifest.json"
PACK = "objects.pack"
# A host names what it holds by this much of each id.
ID_DIGITS = 16
_PREFIX = "pgbenchctl-parcel-"
_ABANDONED_SECONDS = 24 * 3600


def private_directory(parent: Path) -> Path:
    """Make a directory for parcels. Remove those that a killed playbook or lost connection left."""
    for path in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found = path.lstat()
            if found.st_uid == os.geteuid() and time.time() - found.st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
