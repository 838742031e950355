"""This module finds out what a device holds, by reading it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..bench_common import programs
from .devices import SECTOR, Device

PARTITION_TABLES = {"gpt", "dos", "PMBR"}
# blkid ends with this status when it finds nothing.
_NOTHING_FOUND = 2
# These are fstab's ways to name a device, and blkid's keys for them.
_TAG_KEYS = {
    "UUID": "ID_FS_UUID_ENC",
    "LABEL": "ID_FS_LABEL_ENC",
    "PARTUUID": "ID_PART_ENTRY_UUID",
    "PARTLABEL": "ID_PART_ENTRY_NAME",
}


@dataclass(frozen=True)
class Signature:
    type: str
    uuid: str
    label: str


@dataclass(frozen=True)
class Extent:
    start: int
    size: int


@dataclass(frozen=True)
class Partition:
    number: int
    extent: Extent
    # The type is that of its filesystem or other signature, and empty if it has none.
    type: str
    label: str


@dataclass(frozen=True)
class Content:
    signatures: list[Signature]
    partitions: list[Partition]
    # fstab could name the device or a partition by these, such as ("UUID", "...").
    tags: set[tuple[str, str]]

    @property
    def blank(self) -> bool:
        return not self.signatures and not self.partitions

    def __str__(self) -> str:
        kinds = [each.type for each in self.signatures if each.type != "PMBR"]
        found = [
            f"a {kind} partition table" if kind in PARTITION_TABLES else kind for kind in kinds
        ]
        if count := len(self.partitions):
            found.append("1 partition" if count == 1 else f"{count} partitions")
        return " and ".join(dict.fromkeys(found)) or "a partition table"


def decode(text: str) -> str:
    """Undo the hexadecimal escapes of util-linux and udev."""
    escaped = os.fsencode(text)
    return os.fsdecode(re.sub(rb"\\x([0-9a-f]{2})", lambda m: bytes([int(m[1], 16)]), escaped))


def read_signatures(device: Device) -> list[Signature]:
    # wipefs reports a device that it cannot read as blank.
    with device.path.open("rb") as file:
        for offset in (0, max(0, device.size - 2**16)):
            file.seek(offset)
            file.read(2**16)
    listed = programs.run("wipefs", "--no-act", "--json", device.path, env={"LC_ALL": "C.UTF-8"})
    found = json.loads(programs.text(listed))["signatures"] if listed.strip() else []
    signatures = (Signature(own["type"], own["uuid"] or "", own["label"] or "") for own in found)
    return list(dict.fromkeys(signatures))


def _blkid(*arguments: str | Path) -> list[str]:
    said = programs.run("blkid", *arguments, success=(0, _NOTHING_FOUND))
    return programs.text(said).splitlines()


def _probe(device: Device, extent: Extent) -> dict[str, str]:
    """Probe by offset, since a partition may have no node, or be unknown to the kernel."""
    where = (f"--offset={extent.start}", f"--size={extent.size}", device.path)
    pairs = (line.split("=", 1) for line in _blkid("--probe", "--output=udev", *where))
    return {key: decode(value) for key, value in pairs}


def _tags(probed: dict[str, str]) -> set[tuple[str, str]]:
    return {(tag, probed[key]) for tag, key in _TAG_KEYS.items() if key in probed}


def read_content(device: Device) -> Content:
    signatures = read_signatures(device)
    tags = {tag for each in signatures for tag in (("UUID", each.uuid), ("LABEL", each.label))}
    # By its start and its length in sectors, this has each partition's number and name.
    places = {
        (each.attribute("start"), each.attribute("size")): (each.attribute("partition"), "")
        for each in device.partitions()
    }
    if any(each.type in ("gpt", "dos") for each in signatures):
        columns = "--output=NR,START,SECTORS,UUID,NAME"
        table = programs.run("partx", "--raw", "--noheadings", columns, "-", device.path)
        for line in os.fsdecode(table).splitlines():
            number, start, sectors, uuid, name = line.split(" ")
            places[int(start), int(sectors)] = int(number), decode(name)
            tags |= {("PARTUUID", uuid), ("PARTLABEL", decode(name))}
    partitions = []
    for (first, length), (position, label) in sorted(places.items()):
        # A table that was copied from a larger disk reaches past the end.
        extent = Extent(first * SECTOR, min(length * SECTOR, device.size - first * SECTOR))
        if extent.size > 0:
            probed = _probe(device, extent)
            tags |= _tags(probed)
            kind = probed.get("ID_FS_TYPE", "")
            partitions.append(
                Partition(position, extent, kind, probed.get(_TAG_KEYS["LABEL"], label))
            )
    if device.disk() != device:
        tags |= _tags(_probe(device, Extent(0, device.size)))
    return Content(signatures, partitions, {tag for tag in tags if tag[1]})


def devices_with(tag: str, value: str) -> list[Device]:
    """Return the devices with this UUID or LABEL, but for those beneath a device mapper."""
    names = _blkid("--cache-file=/dev/null", "--output=device", f"--match-token={tag}={value}")
    return [device for device in map(Device.named, names) if not device.holders()]
