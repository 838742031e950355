"""The suite's processes share one directory, so that each thing is downloaded or built once."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

VARIABLE = "PGBENCHCTL_TEST_SHARED"


@contextmanager
def locked(name):
    """Wait until no other process of the suite holds the lock of this name, and hold it."""
    with Path(os.environ[VARIABLE], f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def made_once(name, make):
    """Return the shared directory of this name. The first to ask fills it with `make`."""
    directory = Path(os.environ[VARIABLE], name)
    finished = directory.with_name(f"{name}.finished")
    with locked(name):
        if not finished.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            # The servers' account reads some of these.
            directory.chmod(0o755)
            make(directory)
            finished.touch()
    return directory
