"""This module finds block devices as the kernel sees them, and needs no udev."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..bench_common.errors import RefusedError

BY_ID = Path("/dev/disk/by-id")
# sysfs and partx count in this unit, whatever the device's own is.
SECTOR = 512
# These files of a disk in sysfs tell it from others. The best come first.
_IDENTITIES = ("wwid", "device/wwid", "serial", "device/serial", "dm/uuid", "loop/backing_file")
# The links in these folders follow a disk or its content, and not the order of discovery.
_STABLE_FOLDERS = (BY_ID, Path("/dev/disk/by-uuid"), Path("/dev/disk/by-partuuid"))
# The kernel deals out the names of one family, such as sda and sdb, anew at each boot.
_FAMILY = re.compile(r"(?:sd|vd|xvd|hd)|[a-z]+")


def parse_number(major_minor: str) -> int:
    return os.makedev(*map(int, major_minor.split(":")))


def number_of(path: str | Path) -> int | None:
    """Return the device that a path leads to. Links and second nodes give the same number."""
    try:
        status = Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_rdev if stat.S_ISBLK(status.st_mode) else None


def is_stable(name: str) -> bool:
    """Tell if a name leads to the same device after a reboot."""
    path = Path(name)
    if path.parent in _STABLE_FOLDERS:
        return True
    # The links to a logical volume or an array have the name that its owner gave it.
    is_named = path.is_symlink() and path.parent.name not in ("block", "by-diskseq")
    return is_named and path.resolve().name.startswith(("dm-", "md"))


def _family(disk: Path) -> list[str]:
    return _FAMILY.findall(disk.name)[:1]


@dataclass(frozen=True)
class Device:
    path: Path
    number: int

    @classmethod
    def named(cls, name: str) -> "Device":
        hint = f"set bench_storage_device to a disk or partition, best from {BY_ID}"
        if not Path(name).is_absolute():
            raise RefusedError(f"the device {name!r} is not an absolute path", hint)
        path = Path(os.path.realpath(name))
        number = number_of(path)
        if number is None:
            problem = "is not a block device" if path.exists() else "does not exist"
            raise RefusedError(f"{name} {problem}", hint)
        return cls(path, number)

    @classmethod
    def numbered(cls, number: int) -> "Device":
        name = cls(Path(), number).sysfs.name
        return cls(Path("/dev", name.replace("!", "/")), number)

    @property
    def sysfs(self) -> Path:
        link = f"/sys/dev/block/{os.major(self.number)}:{os.minor(self.number)}"
        return Path(link).resolve(strict=True)

    def attribute(self, name: str) -> int:
        return int((self.sysfs / name).read_text())

    @property
    def size(self) -> int:
        return self.attribute("size") * SECTOR

    def partitions(self) -> list["Device"]:
        return [
            Device.numbered(parse_number((marker.parent / "dev").read_text()))
            for marker in sorted(self.sysfs.glob("*/partition"))
        ]

    def with_partitions(self) -> list["Device"]:
        return [self, *self.partitions()]

    def disk(self) -> "Device":
        """Return the whole disk, which is the device itself unless that is a partition."""
        if not (self.sysfs / "partition").exists():
            return self
        return Device.numbered(parse_number((self.sysfs.parent / "dev").read_text()))

    def holders(self) -> list[str]:
        return sorted(holder.name for holder in (self.sysfs / "holders").iterdir())

    def _first_text(self, *names: str) -> str:
        disk = self.disk().sysfs
        for name in names:
            with suppress(OSError):
                if text := (disk / name).read_text(errors="replace").strip():
                    return text
        return ""

    def identity(self) -> str:
        """Return what tells this disk from another of the same name, or "" if nothing does."""
        return self._first_text(*_IDENTITIES)

    def serial(self) -> str:
        """Return the number that is printed on the disk, or else its identity."""
        return self._first_text("device/serial", "serial", *_IDENTITIES)

    def model(self) -> str:
        return self._first_text("device/model")

    def rivals(self) -> list["Device"]:
        """Return the devices that could have this one's name after a reboot."""
        own, found = self.disk(), []
        for folder in sorted(Path("/sys/block").iterdir()):
            # A path of NVMe multipath has no node, and so no link by its number.
            if _family(folder) != _family(own.sysfs) or not Path("/dev", folder.name).exists():
                continue
            disk = Device.numbered(parse_number((folder / "dev").read_text()))
            if disk.number == own.number or not disk.size:
                continue
            if own == self:
                found.append(disk)
            else:
                place = self.attribute("partition")
                found += [
                    each for each in disk.partitions() if each.attribute("partition") == place
                ]
        return found

    def stable_id(self) -> Path | None:
        """Return the link in /dev/disk/by-id that is best for an inventory."""
        # An LVM link names the content, and goes with it.
        links = [link for link in BY_ID.glob("*") if not link.name.startswith("lvm-pv-")]
        return min(
            (link for link in links if number_of(link) == self.number),
            key=lambda link: (not link.name.startswith(("wwn-", "nvme-eui.")), link.name),
            default=None,
        )
