"""This module replaces a file so that a crash leaves the old one or the new one."""

import os
import stat
import tempfile
from pathlib import Path


def _make_folder(folder: Path) -> None:
    """Make a folder that the servers' account can read, whatever the umask is."""
    for each in reversed((folder, *folder.parents)):
        if not each.is_dir():
            each.mkdir()
            each.chmod(0o755)


def replace(path: Path, text: str) -> None:
    """Write the file to disk. An old one keeps its owner and mode, and all can read a new one."""
    _make_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(os.fsencode(text))
            file.flush()
            if path.exists():
                old = path.stat()
                os.fchown(handle, old.st_uid, old.st_gid)
                os.fchmod(handle, stat.S_IMODE(old.st_mode))
            else:
                os.fchmod(handle, 0o644)
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
