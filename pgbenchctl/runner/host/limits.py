"""This module sets the runner's resource limits, which its servers and clients inherit."""

import contextlib
import resource

# This is the kernel's usual ceiling, fs.nr_open.
_MOST_OPEN_FILES = 2**20


def _raise(kind: int, wanted: int) -> None:
    """Raise a limit to the wanted one if we may, and otherwise as far as anyone may."""
    _, hard = resource.getrlimit(kind)
    for limit in (wanted, hard):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))
            return


def set_limits() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A login's 1,024 files and 8 MB are too little for many clients, and for io_uring's rings.
    _raise(resource.RLIMIT_NOFILE, _MOST_OPEN_FILES)
    _raise(resource.RLIMIT_MEMLOCK, resource.RLIM_INFINITY)
