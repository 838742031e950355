"""This is the only code that destroys data."""

import os

from ..bench_common.errors import TaskError
from ..bench_common.programs import run
from .content import Content, Extent, read_content
from .devices import Device

LABEL = "pgbenchctl"
MIB = 2**20
SMALLEST = {"xfs": 300 * MIB, "ext4": 16 * MIB}
PACKAGES = {"xfs": "xfsprogs", "ext4": "e2fsprogs"}
# Signatures lie near either end. The farthest in is LUKS2's second header, at up to 4 MiB.
EDGE = 5 * MIB
# mkfs.xfs clears a flag at this offset as its last step.
XFS_IN_PROGRESS = 126


def is_half_made(device: Device, filesystem: str) -> bool:
    """Tell if mkfs was interrupted. That shows only on XFS: ext4 gets its signature last."""
    with device.path.open("rb") as file:
        return filesystem == "xfs" and file.read(512)[XFS_IN_PROGRESS] == 1


def wipe(device: Device, content: Content) -> None:
    # An exclusive open fails if anything has mounted the device since it was checked.
    with os.fdopen(os.open(device.path, os.O_WRONLY | os.O_EXCL), "wb") as file:
        for partition in device.partitions():
            run("partx", "--delete", f"--nr={partition.attribute('partition')}", device.path)
        # The table goes last: after an interruption it still leads to the partitions.
        for extent in (*(each.extent for each in content.partitions), Extent(0, device.size)):
            length = min(EDGE, extent.size)
            for offset in (extent.start + extent.size - length, extent.start):
                file.seek(offset)
                file.write(bytes(length))
        file.flush()
        os.fsync(file.fileno())
    run("wipefs", "--all", device.path)


def make_filesystem(device: Device, filesystem: str, uuid: str) -> None:
    if not (content := read_content(device)).blank:
        raise TaskError(f"{device.path} holds {content} just before mkfs", "try again")
    if filesystem == "xfs":
        settings = ["-m", f"uuid={uuid}"]
    else:
        # Otherwise the kernel goes on zeroing tables during the first benchmarks.
        settings = ["-U", uuid, "-E", "lazy_itable_init=0,lazy_journal_init=0"]
    run(f"mkfs.{filesystem}", "-q", "-L", LABEL, *settings, device.path)
