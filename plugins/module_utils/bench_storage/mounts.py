"""This module reads the kernel's tables of mounts."""

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .devices import parse_number


@dataclass(frozen=True)
class Mount:
    id: int
    number: int
    root: str
    target: Path
    filesystem: str
    source: str
    options: str
    # An unmount in another namespace can reach it.
    propagated: bool


def unescape(field: str) -> str:
    """Undo the octal escapes of fstab and /proc."""
    return re.sub(r"\\([0-3][0-7]{2})", lambda found: chr(int(found[1], 8)), field)


def parse(line: str) -> Mount:
    before, after = line.split(" - ", 1)
    mount_id, _, number, root, target, options, *propagation = before.split(" ")
    filesystem, source, filesystem_options = after.split(" ", 2)
    return Mount(
        id=int(mount_id),
        number=parse_number(number),
        root=root,
        target=Path(unescape(target)),
        filesystem=filesystem,
        source=unescape(source),
        options=f"{options},{filesystem_options}",
        propagated=any(tag.startswith(("shared:", "master:")) for tag in propagation),
    )


def visible(process: Path = Path("/proc/thread-self")) -> list[Mount]:
    text = os.fsdecode((process / "mountinfo").read_bytes())
    return [parse(line) for line in text.split("\n") if line]


def processes() -> list[Path]:
    return [path for path in Path("/proc").iterdir() if path.name.isdigit()]


def hidden() -> list[tuple[Mount, str]]:
    """Return the mounts that only other processes see, each with the id of one of them."""
    seen = {mount.id for mount in visible()}
    found = []
    for process in processes():
        try:
            mounts = visible(process)
        except OSError as error:
            # These errors mean that it has exited.
            if error.errno in (errno.ENOENT, errno.ESRCH, errno.EINVAL):
                continue
            raise
        found += [(mount, process.name) for mount in mounts if mount.id not in seen]
        seen |= {mount.id for mount in mounts}
    return found


def at(target: Path) -> list[Mount]:
    return [mount for mount in visible() if mount.target == target]
