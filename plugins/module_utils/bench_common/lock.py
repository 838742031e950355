"""The host's lock is held while a sweep compiles or measures. The runner takes the same one."""

import errno
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import RefusedError

_HOST_LOCK = "\0pgbenchctl-host-lock" + os.environ.get("PGBENCHCTL_TEST_HOST", "")


def _take(lock: socket.socket) -> bool:
    try:
        lock.bind(_HOST_LOCK)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


@contextmanager
def quiet_host() -> Iterator[None]:
    """Wait until no sweep measures here, and keep the next from starting during the block."""
    with socket.socket(socket.AF_UNIX) as lock:
        while not _take(lock):
            time.sleep(0.5)
        yield


@contextmanager
def idle_host(consequence: str) -> Iterator[None]:
    """Do the same, but refuse a host that a sweep has, with this end to the message."""
    with socket.socket(socket.AF_UNIX) as lock:
        if not _take(lock):
            raise RefusedError(
                f"a sweep is running on this host, so {consequence}", "try again when it has ended"
            )
        yield
