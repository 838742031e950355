"""Loop devices with content, and a host for the bench_storage role's Python."""

import hashlib
import mmap
import os
import re
import struct
import subprocess
import zlib
from collections import namedtuple
from pathlib import Path

import pytest

from plugins.module_utils.bench_common.errors import RefusedError
from plugins.module_utils.bench_storage.provisioning import provision
from tests.barehosts.programs import output
from tests.loops import loop_device

# One at a time: a search for a UUID opens every device, and an open partition cannot be deleted.
MARKS = [pytest.mark.slow, pytest.mark.xdist_group("storage")]
Outcome = namedtuple("Outcome", "changes notices")
MIB = 2**20
# Each refusal reads the device twice, so most tests use ext4, which fits a small one.
SMALL, FITS_XFS = 20 * MIB, 300 * MIB
OTHER_LINES = "# kept as it is\ntmpfs\t/scratch  tmpfs defaults 0 0\n"
UUID = "0b5e55ed-0000-4000-8000-000000000001"


def digest(device):
    """Past the page cache, whose copy of a mounted filesystem's journal is stale until evicted."""
    found = hashlib.sha256()
    with os.fdopen(os.open(device, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
        aligned = memoryview(mmap.mmap(-1, 4 * MIB))
        while count := file.readinto(aligned):
            found.update(aligned[:count])
    return found.hexdigest()


def write_at(device, offset, data):
    with Path(device).open("r+b") as file:
        file.seek(offset)
        file.write(data)


def probe(device, tag):
    return output("blkid", "-p", "-o", "value", "-s", tag, device, check=False).strip()


def make_ext4(device):
    output("mkfs.ext4", "-q", "-F", "-L", "theirs", device)


def make_table(device, label, partitions="start=2048\n"):
    script = f"label: {label}\n{partitions}"
    command = ["sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", device]
    subprocess.run(command, input=script, text=True, capture_output=True, check=True)


def make_partition(device):
    make_table(device, "gpt")
    output("partx", "--update", device)
    return f"{device}p1"


# These two are written directly: mdadm needs the kernel's md driver, and both packages start
# services that scan every disk.
def make_lvm(device):
    label = struct.pack("<I8s32s", 32, b"LVM2 001", b"a" * 32).ljust(492, b"\0")
    checksum = zlib.crc32(label, 0xF597A6CF ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
    write_at(device, 512, struct.pack("<8sQI", b"LABELONE", 1, checksum) + label)


def make_raid(device, offset=4096):
    """Version 1.2 of the superblock; 8 KiB from the end, it is version 1.0."""
    block = bytearray(256)
    struct.pack_into("<II8x16s", block, 0, 0xA92B4EFC, 1, b"r" * 16)
    struct.pack_into("<Q", block, 144, offset // 512)
    total = sum(struct.unpack("<64I", block))
    struct.pack_into("<I", block, 216, (total + (total >> 32)) & 0xFFFFFFFF)
    write_at(device, offset, block)


CONTENTS = {
    "ext4": make_ext4,
    "a gpt partition table and 1 partition": lambda device: make_table(device, "gpt"),
    "a dos partition table and 1 partition": lambda device: make_table(device, "dos"),
    "a gpt partition table": lambda device: make_table(device, "gpt", ""),
    "a dos partition table": lambda device: make_table(device, "dos", ""),
    "LVM2_member": make_lvm,
    "linux_raid_member": make_raid,
    "swap": lambda device: output("mkswap", device),
}


class Host:
    def __init__(self, root, devices):
        self.root, self.devices = root, devices
        self.point, self.fstab, self.state = root / "bench", root / "fstab", root / "state"
        self.results = self.point / "results"
        self.fstab.write_text(OTHER_LINES)
        # This machine's disks and those of other tests are hidden, in the test's own namespace.
        output("mount", "-t", "tmpfs", "none", "/sys/block")

    def show(self, device):
        name = Path(device).name
        Path("/sys/block", name).symlink_to(f"../devices/virtual/block/{name}")
        return device

    def disk(self, size=SMALL):
        return self.show(self.devices.enter_context(loop_device(size)))

    def run(self, named, /, check=False, wipe=(), **variables):
        params = {
            "device": str(named),
            "filesystem": "ext4",
            "mount_point": str(self.point),
            "mount_options": ["noatime"],
            "wipe": [str(name) for name in wipe],
            "wipe_of_other_hosts": [],
            "fstab": str(self.fstab),
            "state_dir": str(self.state),
        }
        return Outcome(*provision(params | variables, pretend=check))

    def provisioned(self, device, **variables):
        self.run(device, **variables)
        self.results.write_text("precious")
        # Empties the journal, so that the kernel has nothing left to write between two hashes.
        output("fsfreeze", "--freeze", self.point)
        output("fsfreeze", "--unfreeze", self.point)
        return device

    def mounted(self, column):
        return output("findmnt", "-n", "-o", column, "-M", self.point, check=False).strip()

    def mount_elsewhere(self, device):
        (self.root / "elsewhere").mkdir()
        output("mount", "-o", "ro", device, self.root / "elsewhere")

    def snapshot(self, device):
        files = {path: path.read_bytes() for path in (self.fstab, *self.state.glob("*"))}
        mounts = Path("/proc/thread-self/mountinfo").read_text().splitlines()
        ours = [line for line in mounts if str(self.root) in line]
        return digest(device), files, ours, sorted(self.root.iterdir())

    def refuses(self, named, says, /, watch=None, **variables):
        """In check mode too; and the device, byte for byte, and all else stay as they were."""
        before = self.snapshot(watch or named)
        for check in (True, False):
            with pytest.raises(RefusedError) as raised:
                self.run(named, check=check, **variables)
            assert says in raised.value.message
            assert raised.value.hint
        assert self.snapshot(watch or named) == before
        return raised.value

    def token_in(self, refusal):
        return re.search(r"add (\S+) to bench_storage_wipe", refusal.hint)[1]
