"""The filesystem and the device under a directory."""

from __future__ import annotations

import os
import re
from pathlib import Path

from pgbenchctl.runner.host import sysfiles


def mount_of(directory: Path) -> dict[str, str]:
    directory = directory.resolve()
    found: dict[str, str] = {}
    for line in (sysfiles.read("/proc/self/mounts") or "").splitlines():
        device, escaped, filesystem, options = line.split()[:4]
        point = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped)
        if directory.is_relative_to(point) and len(point) >= len(found.get("mount_point", "")):
            # Options with values can name accounts and keys, as on network filesystems.
            flags = [o for o in options.split(",") if not re.match(r"user|pass|cred|key|secret", o)]
            found.update(
                mount_point=point, device=device, filesystem=filesystem, options=",".join(flags)
            )
    return found


def block_device(directory: Path) -> Path | None:
    """Its place in /sys. btrfs gives files the number of no device; tmpfs and ZFS have none."""
    numbers = [directory.stat().st_dev]
    if (source := Path(mount_of(directory).get("device", "/"))).is_block_device():
        numbers.append(source.stat().st_rdev)
    places = (Path(f"/sys/dev/block/{os.major(each)}:{os.minor(each)}") for each in numbers)
    return next((place.resolve() for place in places if place.exists()), None)
