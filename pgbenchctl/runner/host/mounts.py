"""This module finds the filesystem and the device under a directory, and trims them."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from pgbenchctl.model.host import Storage
from pgbenchctl.runner.host import sysfiles

# Options with values can name accounts and keys, as on network filesystems.
_PRIVATE = re.compile(r"user|pass|cred|key|secret")


def _filesystem_of(directory: Path) -> Storage:
    directory = directory.resolve()
    found = Storage(free_bytes=shutil.disk_usage(directory).free, mount_point="")
    for line in (sysfiles.read("/proc/self/mounts") or "").splitlines():
        device, escaped, filesystem, options = line.split()[:4]
        point = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped)
        if directory.is_relative_to(point) and len(point) >= len(found.mount_point):
            public = ",".join(flag for flag in options.split(",") if not _PRIVATE.match(flag))
            found = replace(
                found, mount_point=point, device=device, filesystem=filesystem, options=public
            )
    return found


def block_device(directory: Path) -> Path | None:
    """Return the device's place in /sys. tmpfs and ZFS have none."""
    numbers = [directory.stat().st_dev]
    # btrfs gives its files the number of no real device, so the mount's source is tried too.
    if (source := Path(_filesystem_of(directory).device or "/")).is_block_device():
        numbers.append(source.stat().st_rdev)
    places = (Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}") for number in numbers)
    return next((place.resolve() for place in places if place.exists()), None)


def _disk_of(device: Path) -> Path:
    return device.parent if (device / "partition").exists() else device


def counting_devices(device: Path | None) -> list[Path]:
    """Return the places in /sys that count the device's IO.

    Under NVMe multipath, older kernels count it only on the hidden paths, for all partitions.
    """
    if not device:
        return []
    disk = _disk_of(device)
    name = re.fullmatch(r"(nvme\d+)(n\d+)", disk.name)
    # To mount a filesystem is to read it, so a device that counts shows some reads.
    if not name or sysfiles.first(r"^([1-9])", device / "stat"):
        return [device]
    # The disk's folder is in that of its subsystem, which links to the controllers.
    paths = sorted(path.resolve() for path in disk.parent.glob(f"nvme*/{name[1]}c*{name[2]}"))
    return paths or [device]


def trim(mount_point: str) -> None:
    """Tell the disk which blocks are free, or it slows down as earlier runs' data fills it."""
    # A disk that cannot be trimmed, or a user who may not, leaves only a line in the log.
    if program := shutil.which("fstrim", path="/usr/sbin:/sbin:/usr/bin"):
        subprocess.run([program, "--verbose", mount_point], check=False)


def storage_of(directory: Path) -> Storage:
    storage, block = _filesystem_of(directory), block_device(directory)
    if not block:
        return storage
    disk = _disk_of(block)
    model = sysfiles.read(disk / "device/model")
    return replace(storage, model=model, rotational=sysfiles.read(disk / "queue/rotational"))
