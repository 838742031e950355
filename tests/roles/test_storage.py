"""The bench_storage role's Python, on loop devices, with an fstab and mounts of its own."""

import contextlib
import hashlib
import json
import mmap
import os
import stat
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from plugins.module_utils.bench_common.errors import RefusedError, TaskError
from plugins.module_utils.bench_storage.provisioning import provision
from plugins.module_utils.bench_storage.state import State
from tests.barehosts.programs import output, tethered
from tests.loops import ATTACH, loop_device, private_mounts
from tests.system import need

# One at a time: a search for a UUID opens every device, and an open partition cannot be deleted.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("storage")]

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

    def disk(self, size=SMALL):
        return self.devices.enter_context(loop_device(size))

    def run(self, named, /, check=False, wipe=(), **variables):
        params = {
            "device": str(named),
            "filesystem": "ext4",
            "mount_point": str(self.point),
            "mount_options": ["noatime"],
            "wipe": [str(name) for name in wipe],
            "fstab": str(self.fstab),
            "state_dir": str(self.state),
        }
        return provision(params | variables, pretend=check)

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


@pytest.fixture
def host(tmp_path):
    need({"losetup": "mount", "mkfs.xfs": "xfsprogs", "mkfs.ext4": "e2fsprogs", "sfdisk": "fdisk"})
    with contextlib.ExitStack() as devices, private_mounts():
        yield Host(tmp_path, devices)


@pytest.mark.parametrize(
    ("filesystem", "size", "options"),
    [("xfs", FITS_XFS, ["noatime"]), ("ext4", SMALL, ["noatime", "discard"])],
)
def test_blank_device_is_mounted_now_and_from_fstab(host, filesystem, size, options):
    device, wanted = host.disk(size), {"filesystem": filesystem, "mount_options": options}
    before = host.snapshot(device)
    foreseen = host.run(device, check=True, **wanted)
    assert f"format {device} as {filesystem}" in foreseen["changes"]
    assert host.snapshot(device) == before

    assert host.run(device, **wanted) == foreseen
    line = f"UUID={probe(device, 'UUID')} {host.point} {filesystem} {','.join(options)},nofail,"
    assert host.fstab.read_text().startswith(OTHER_LINES + line)
    host.results.write_text("precious")
    assert not host.run(device, **wanted)["changed"]

    output("umount", host.point)
    output("mount", "--fstab", host.fstab, host.point)
    assert (host.mounted("SOURCE"), host.mounted("FSTYPE")) == (device, filesystem)
    assert set(options) <= set(host.mounted("OPTIONS").split(","))
    assert host.results.read_text() == "precious"
    assert not host.run(device, **wanted)["changed"]


@pytest.mark.parametrize("content", CONTENTS)
def test_content_is_refused_until_listed(host, content):
    device = host.disk()
    CONTENTS[content](device)
    host.refuses(device, f"{device} holds {content}, which formatting")

    before = host.snapshot(device)
    foreseen = host.run(device, check=True, wipe=[device])
    assert f"wipe {content} from {device}" in foreseen["changes"]
    assert host.snapshot(device) == before

    assert host.run(device, wipe=[device]) == foreseen
    assert output("wipefs", "--noheadings", "--output=LABEL", device).split() == ["pgbenchctl"]
    assert host.mounted("SOURCE") == device


def test_xfs_is_refused_as_xfs_too(host):
    device = host.disk(FITS_XFS)
    output("mkfs.xfs", "-q", "-L", "pgbenchctl", device)
    host.refuses(device, "holds xfs", filesystem="xfs")


def test_listing_counts_only_for_that_very_device(host):
    disk = host.disk()
    partition = make_partition(disk)
    make_ext4(partition)
    host.refuses(disk, "holds a gpt partition table", wipe=[partition, host.disk()])
    host.refuses(partition, "holds ext4", wipe=[disk])

    (link := host.root / "by-id").symlink_to(disk)
    host.run(link, wipe=[disk])
    assert host.mounted("SOURCE") == disk
    assert not Path(partition).exists()


def test_wiping_a_partition_leaves_the_rest_of_the_disk(host):
    disk = host.disk(24 * MIB)
    make_table(disk, "gpt", "start=2048, size=17MiB\nsize=4MiB\n")
    output("partx", "--update", disk)
    for number in (1, 2):
        make_ext4(f"{disk}p{number}")
    host.mount_elsewhere(f"{disk}p2")
    before = digest(f"{disk}p2"), output("sfdisk", "--dump", disk)
    host.run(f"{disk}p1", wipe=[f"{disk}p1"])
    assert host.mounted("SOURCE") == f"{disk}p1"
    assert (digest(f"{disk}p2"), output("sfdisk", "--dump", disk)) == before


def test_partition_of_a_raid_member_is_refused(host):
    disk = host.disk()
    make_table(disk, "dos", "start=2048, size=17MiB\n")
    output("partx", "--update", disk)
    make_raid(disk, SMALL - 8192)
    partition = f"{disk}p1"
    host.refuses(partition, "which holds linux_raid_member", watch=disk, wipe=[partition])


@pytest.mark.parametrize("listed", [False, True])
def test_mounted_device_is_refused_by_any_name(host, listed):
    device = host.disk()
    make_ext4(device)
    host.mount_elsewhere(device)
    (link := host.root / "link").symlink_to(device)
    os.mknod(node := host.root / "node", stat.S_IFBLK | 0o600, Path(device).stat().st_rdev)
    for name in (device, link, node):
        says = f"is in use: {device} is mounted at {host.root}/elsewhere"
        host.refuses(name, says, watch=device, wipe=[name] if listed else [])


def test_disk_with_a_mounted_partition_is_refused(host):
    disk = host.disk()
    make_ext4(partition := make_partition(disk))
    host.mount_elsewhere(partition)
    host.refuses(disk, f"{partition} is mounted at", wipe=[disk, partition])


def test_mount_in_another_namespace_is_refused(host):
    make_ext4(device := host.disk())
    script = 'mount -o ro "$1" "$2" && echo up && exec cat'
    with tethered("unshare", "--mount", "sh", "-c", script, "-", device, host.root) as other:
        assert other.stdout.readline() == "up\n"
        host.refuses(device, f"in the namespace of process {other.pid}", wipe=[device])


def test_lazily_unmounted_filesystem_is_refused(host):
    make_ext4(device := host.disk())
    host.mount_elsewhere(device)
    with contextlib.closing(os.scandir(host.root / "elsewhere")):
        output("umount", "--lazy", host.root / "elsewhere")
        host.refuses(device, "opened it exclusively", wipe=[device])


@pytest.mark.parametrize("named", ["disk", "partition"])
@pytest.mark.parametrize("opened", ["disk", "partition"])
@pytest.mark.parametrize(
    ("flags", "says"),
    [(os.O_RDONLY | os.O_EXCL, "opened it exclusively"), (os.O_RDWR, "has it open for writing")],
    ids=["exclusive", "writing"],
)
def test_open_device_is_refused(host, named, opened, flags, says):
    disk = host.disk()
    paths = {"disk": disk, "partition": make_partition(disk)}
    with os.fdopen(os.open(paths[opened], flags), "rb"):
        host.refuses(paths[named], says, wipe=paths.values())


def test_device_beneath_a_loop_device_is_refused(host):
    disk = host.disk()
    partition = make_partition(disk)
    upper = output(*ATTACH, disk).strip()
    host.devices.callback(output, "losetup", "--detach", upper)
    for name in (disk, partition):
        host.refuses(name, f"lies beneath {upper}", wipe=[name])


@pytest.mark.skipif(not Path("/boot").is_dir(), reason="needs a /boot to mount over")
def test_system_is_refused(host):
    disk = host.disk()
    make_ext4(partition := make_partition(disk))
    output("mount", "-o", "ro", partition, "/boot")  # only in the test's own namespace
    for name in (disk, partition):
        host.refuses(name, f"{name} holds the system: /boot is on it", wipe=[name])


@pytest.mark.parametrize("tag", ["UUID", "LABEL"])
def test_device_in_another_line_of_fstab_is_refused(host, tag):
    disk = host.disk()
    make_ext4(partition := make_partition(disk))
    host.fstab.write_text(f"{OTHER_LINES}{tag}={probe(partition, tag)} /data ext4 noauto 0 0\n")
    for name in (disk, partition):
        host.refuses(name, f"line 3 of {host.fstab} refers to {name}", wipe=[name])


def test_bad_input_is_refused(host):
    make_ext4(device := host.disk())
    (host.root / "full/files").mkdir(parents=True)
    (image := host.root / "image").touch()
    for says, variables in {
        "unknown filesystem btrfs": {"filesystem": "btrfs"},
        "is too small": {"filesystem": "xfs"},
        "the device 'disk' is not an absolute path": {"device": "disk"},
        "does not exist": {"device": str(host.root / "missing")},
        "is not a block device": {"device": str(image)},
        "'bench' is not an absolute path": {"mount_point": "bench"},
        "is a system directory": {"mount_point": "/proc/bench"},
        "is not empty": {"mount_point": str(host.root / "full")},
        "is not a directory": {"mount_point": str(image)},
        "would hide": {"mount_point": str(host.root)},
        "ext4 does not take the mount option nosuch": {"mount_options": ["nosuch"]},
        "the mount option ro does not suit": {"mount_options": ["noatime,ro"]},
        "is not a mount option": {"mount_options": ["noatime 0 0\n"]},
    }.items():
        host.refuses(device, says, wipe=[device], **variables)


def test_taken_mount_point_is_refused(host):
    device = host.disk()
    host.point.mkdir()
    output("mount", "-t", "tmpfs", "other", host.point)
    host.refuses(device, f"other is mounted at {host.point}")
    output("umount", host.point)
    host.fstab.write_text(f"other {host.point} tmpfs defaults 0 0\n")
    host.refuses(device, f"mounts other at {host.point}")


def test_listing_left_in_the_inventory_erases_nothing(host):
    make_ext4(device := host.disk())
    host.provisioned(device, wipe=[device])
    again = host.run(device, wipe=[device])
    assert not again["changed"]
    assert f"{device} is provisioned: take it out of bench_storage_wipe." in again["notices"]

    output("umount", host.point)
    host.fstab.write_text(OTHER_LINES)
    (host.state / "storage.json").unlink()
    host.run(device, wipe=[device])
    assert host.results.read_text() == "precious"


def test_lost_or_damaged_state_erases_nothing(host):
    device = host.provisioned(host.disk())
    output("umount", host.point)
    (host.state / "storage.json").write_text("{")
    host.refuses(device, "is damaged", wipe=[device])
    host.refuses(device, "refers to", wipe=[device], state_dir=str(host.root / "new"))


def test_other_filesystem_needs_an_unmount_and_a_listing(host):
    device = host.provisioned(host.disk(FITS_XFS))
    host.refuses(device, "is in use", filesystem="xfs", wipe=[device])
    output("umount", host.point)
    host.refuses(device, "holds ext4", filesystem="xfs")
    host.run(device, filesystem="xfs", wipe=[device])
    assert host.mounted("FSTYPE") == "xfs"
    assert host.fstab.read_text().count("UUID=") == 1


@pytest.mark.parametrize("serial", ["known", "none"])
def test_listed_name_that_passes_to_another_disk_is_refused(host, serial):
    (name := host.root / "nvme").symlink_to(host.disk())
    host.provisioned(name, wipe=[name])
    other = host.disk()
    if serial == "none":
        # A loop device's serial number is the name of its file. Hide it, for this namespace.
        for device in (name.resolve(), Path(other)):
            output("mount", "-t", "tmpfs", "none", f"/sys/block/{device.name}/loop")
        host.run(name, wipe=[name])
        assert json.loads((host.state / "storage.json").read_text())["serial"] == ""
    name.unlink()
    name.symlink_to(other)
    host.refuses(name, "may no longer be the disk", wipe=[name])
    make_ext4(other)
    output("umount", host.point)
    host.refuses(name, "may no longer be the disk", wipe=[name])


def test_copy_of_the_filesystem_is_refused(host):
    device = host.provisioned(host.disk())
    output("mkfs.ext4", "-q", "-U", probe(device, "UUID"), copy := host.disk())
    host.refuses(device, f"{copy} has the same UUID")


def test_new_options_and_mount_point_keep_the_data(host):
    device = host.provisioned(host.disk(), mount_options=["discard"])
    with host.results.open():
        host.refuses(device, f"process {os.getpid()} uses {host.results}")
    host.run(device)
    assert "discard" not in host.mounted("OPTIONS") + host.fstab.read_text().split()[-3]

    moved = host.root / "with space"
    host.run(device, mount_point=str(moved))
    assert not host.mounted("SOURCE")
    output("umount", moved)
    output("mount", "--fstab", host.fstab, moved)
    assert (moved / "results").read_text() == "precious"


def test_options_that_fail_to_mount_leave_the_old_mount(host):
    device = host.provisioned(host.disk())
    fstab = host.fstab.read_text()
    with pytest.raises(TaskError, match="does not mount as ext4"):
        host.run(device, mount_options=["journal_async_commit", "data=ordered"])
    assert host.results.read_text() == "precious"
    assert host.fstab.read_text() == fstab


def test_only_a_filesystem_that_was_never_used_counts_as_half_made(host):
    device, in_progress = host.disk(FITS_XFS), (126, b"\1")
    State(host.state).claim(UUID)
    output("mkfs.xfs", "-q", "-m", f"uuid={UUID}", device)
    write_at(device, *in_progress)
    assert f"format {device} as xfs" in host.run(device, filesystem="xfs")["changes"]

    output("umount", host.point)
    write_at(device, *in_progress)
    before = digest(device)
    with pytest.raises(TaskError, match="does not mount as xfs"):
        host.run(device, filesystem="xfs", wipe=[device])
    assert digest(device) == before
