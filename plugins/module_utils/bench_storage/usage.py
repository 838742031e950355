"""This module finds out whether a device or a mount is in use."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..bench_common.errors import RefusedError
from . import mounts
from .devices import Device, number_of
from .mounts import Mount

SYSTEM = [Path(name) for name in ("/", "/boot", "/boot/efi", "/efi", "/etc", "/usr", "/var")]


def is_on(mount: Mount, numbers: set[int]) -> bool:
    # Btrfs makes up a device number, so the source counts too.
    named = mount.source.startswith("/dev/") and number_of(mount.source) in numbers
    return named or mount.number in numbers


def refuse_system(device: Device) -> None:
    numbers = {each.number for each in device.with_partitions()}
    for path in SYSTEM:
        mounted = any(is_on(mount, numbers) for mount in mounts.at(path))
        if mounted or (path.exists() and path.stat().st_dev in numbers):
            raise RefusedError(
                f"{device.path} holds the system: {path} is on it",
                "set bench_storage_device to another disk",
            )


def open_files() -> Iterator[tuple[str, Path, Path]]:
    """Yield a process's id, a link in /proc and its target, for each file that is open."""
    for process in mounts.processes():
        links = [process / name for name in ("cwd", "root", "exe")]
        with suppress(OSError):
            links += (process / "fd").iterdir()
        for link in links:
            with suppress(OSError):
                yield process.name, link, link.readlink()


def is_claimed(device: Device) -> bool:
    """Return the kernel's own answer, which also covers partitions and what /proc does not show."""
    try:
        os.close(os.open(device.path, os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return True
    return False


def _listed_uses(device: Device) -> Iterator[str]:
    """Yield the uses that the kernel lists, which can be seen without opening the device."""
    family = device.with_partitions()
    numbers = {each.number for each in family}
    for mount in mounts.visible():
        if is_on(mount, numbers):
            yield f"{mount.source} is mounted at {mount.target}"
    for mount, pid in mounts.hidden():
        if is_on(mount, numbers):
            yield f"{mount.source} is mounted at {mount.target} in the namespace of process {pid}"
    # A kernel without swap lacks this file.
    swaps = Path("/proc/swaps")
    for line in swaps.read_text().splitlines()[1:] if swaps.exists() else []:
        if number_of(name := mounts.unescape(line.split()[0])) in numbers:
            yield f"{name} is active swap"
    for each in family:
        if holders := each.holders():
            yield f"{each.path} is held by {', '.join(holders)}"


def looks_idle(device: Device) -> bool:
    return not any(_listed_uses(device))


def uses(device: Device) -> Iterator[str]:
    yield from _listed_uses(device)
    if is_claimed(device):
        yield "the kernel or a program has opened it exclusively"
    # Neither a loop device nor a virtual machine claims the disk beneath it, and one that has
    # the whole disk can write to any partition.
    numbers = {each.number for each in (*device.with_partitions(), device.disk())}
    for backing in Path("/sys/block").glob("*/loop/backing_file"):
        with suppress(OSError):
            if number_of(os.fsdecode(backing.read_bytes()).rstrip("\n")) in numbers:
                yield f"it lies beneath /dev/{backing.parents[1].name}"
    for pid, link, path in open_files():
        with suppress(OSError):
            writes = link.parent.name == "fd" and link.lstat().st_mode & stat.S_IWUSR
            if writes and path.is_relative_to("/dev") and number_of(link) in numbers:
                yield f"process {pid} has it open for writing"


def refuse_used(device: Device) -> None:
    for use in uses(device):
        raise RefusedError(
            f"{device.path} is in use: {use}",
            "check that this is the right device; if so, end that use and try again",
        )


def obstacles(mount: Mount) -> Iterator[str]:
    """Yield what would stop an unmount, or keep the filesystem alive with its old options."""
    for other in mounts.visible():
        if other.id != mount.id and other.target.is_relative_to(mount.target):
            yield f"{other.source} is mounted at {other.target}"
        elif other.id != mount.id and other.number == mount.number:
            yield f"it is also mounted at {other.target}"
    for other, pid in mounts.hidden():
        if other.number == mount.number and not other.propagated:
            yield f"it is also mounted in the namespace of process {pid}"
    for pid, link, path in open_files():
        with suppress(OSError):
            if path.is_relative_to(mount.target) and link.stat().st_dev == mount.number:
                yield f"process {pid} uses {path}"


def refuse_busy(mount: Mount) -> None:
    for obstacle in obstacles(mount):
        raise RefusedError(
            f"this change needs {mount.target} unmounted, but {obstacle}",
            "end that use, such as a running sweep, and try again",
        )
