"""What the controller and a host agree on, to ship the paths of builds.

A parcel is a zip file. Its manifest has "trees", by the name of their source, and "files", by their
path. An entry is what was read, or else the "refusal" of it, which the host raises when it gets
that far: so it fails just as it would on paths of its own, and no other host fails with it. The
other members are a git pack, and the files under their digests, less what the host holds already.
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
    """Also removes those that a killed playbook or a lost connection has left."""
    for path in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            found = path.lstat()
            if found.st_uid == os.geteuid() and time.time() - found.st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
