"""This module reads fstab, and replaces the one line that is ours."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .content import Content, decode
from .devices import BY_ID, Device, number_of
from .mounts import unescape

# mount ignores options that start with X-.
MARK = "X-pgbenchctl"
TAGGED = re.compile(r"([A-Z]+)=[\"']?(.*?)[\"']?|/dev/disk/by-([a-z]+)/(.*)")


@dataclass(frozen=True)
class Entry:
    line: int
    source: str
    target: Path
    ours: bool

    def names(self, device: Device, content: Content) -> bool:
        path = self.source
        if found := TAGGED.fullmatch(self.source):
            tag, value = (found[1], found[2]) if found[1] else (found[3].upper(), decode(found[4]))
            if (tag, value.lower()) in {(name, text.lower()) for name, text in content.tags}:
                return True
            if found[1] == "ID":
                path = f"{BY_ID}/{value}"
        numbers = {each.number for each in device.with_partitions()}
        return path.startswith("/") and number_of(path) in numbers


def line_for(uuid: str, target: Path, filesystem: str, options: list[str]) -> str:
    escaped = str(target).replace("\\", "\\134").replace(" ", "\\040")
    listed = ",".join(dict.fromkeys([*options, "nofail", MARK]))
    fsck_pass = 2 if filesystem == "ext4" else 0
    return f"UUID={uuid} {escaped} {filesystem} {listed} 0 {fsck_pass}"


class Fstab:
    def __init__(self, path: Path, our_uuids: set[str]) -> None:
        self.text = os.fsdecode(path.read_bytes()) if path.exists() else ""
        self.entries = []
        our_sources = {f"UUID={uuid}" for uuid in our_uuids}
        for number, line in enumerate(self.text.split("\n"), 1):
            fields = [unescape(field) for field in re.findall(r"[^ \t\r]+", line)]
            if len(fields) > 1 and not fields[0].startswith("#"):
                ours = fields[0] in our_sources and MARK in "".join(fields[3:4]).split(",")
                self.entries.append(Entry(number, fields[0], Path(fields[1]), ours))

    def with_line(self, line: str) -> str:
        ours = [entry.line for entry in self.entries if entry.ours]
        if not ours:
            ended = not self.text or self.text.endswith("\n")
            return self.text + ("" if ended else "\n") + line + "\n"
        lines = dict(enumerate(self.text.split("\n"), 1)) | {ours[0]: line}
        return "\n".join(text for number, text in lines.items() if number not in ours[1:])
