"""Most sweeps get a copy of an earlier cluster in place of a new one.

The real initdb still runs for the first use of each server and set of options. It always runs in
the tests of installs, in the first sweep over SSH, and for releases other than the common ones.
"""

import os
import shutil
from pathlib import Path

from tests.end_to_end.playbooks import ACCOUNT


def cache_initdb(prefix, account=ACCOUNT):
    """Put cached_initdb.sh in the place of this server's initdb."""
    if (prefix / "templates").exists():
        return
    (prefix / "bin/initdb").rename(prefix / "bin/initdb.real")
    shutil.copyfile(Path(__file__).with_name("cached_initdb.sh"), prefix / "bin/initdb")
    (prefix / "bin/initdb").chmod(0o755)
    (prefix / "templates").mkdir()
    if os.geteuid() == 0:
        shutil.chown(prefix / "templates", account)
