"""This module describes a device and its content, for a person and as a token."""

import hashlib
import json
import re
from dataclasses import astuple

from .content import PARTITION_TABLES, Content, Extent
from .devices import Device

TOKEN = re.compile(r"content-[0-9a-f]{12}")
# A filesystem notes in this first part when it was last mounted or written.
_HEAD_BYTES = 2**20


def token_of(device: Device, content: Content) -> str:
    """Return a word for this content on this disk, whatever name the kernel has given it."""
    found = [*map(astuple, content.signatures), *map(astuple, content.partitions)]
    digest = hashlib.sha256(json.dumps([device.identity(), device.size, found]).encode())
    with device.path.open("rb") as file:
        for extent in (Extent(0, device.size), *(each.extent for each in content.partitions)):
            file.seek(extent.start)
            digest.update(file.read(min(_HEAD_BYTES, extent.size)))
    return f"content-{digest.hexdigest()[:12]}"


def _size(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"


def _labelled(kind: str, label: str) -> str:
    # Its repr keeps a label's control characters from the terminal.
    return f"{kind or 'no signature'}, {f'label {label!r}' if label else 'no label'}"


def summary_of(device: Device) -> str:
    serial = f"serial {device.serial()}" if device.serial() else "no serial"
    return f"{device.model() or 'unknown model'}, {serial}, {_size(device.size)}"


def lines_about(device: Device, content: Content) -> list[str]:
    lines = [f"disk: {summary_of(device)}"]
    for signature in content.signatures:
        if signature.type not in PARTITION_TABLES:
            lines.append(f"whole device: {_labelled(signature.type, signature.label)}")
    for each in content.partitions:
        about = f"{_labelled(each.type, each.label)}, {_size(each.extent.size)}"
        lines.append(f"partition {each.number}: {about}")
    return lines
