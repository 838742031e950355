"""The bench_storage role's Python, on loop devices, with an fstab and mounts of its own."""

import contextlib
import os
import stat
from pathlib import Path

import pytest

from plugins.module_utils.bench_common.errors import TaskError
from plugins.module_utils.bench_storage.devices import Device
from plugins.module_utils.bench_storage.state import State
from tests.barehosts.programs import output, tethered
from tests.loops import ATTACH
from tests.roles.disks import (
    CONTENTS,
    FITS_XFS,
    MARKS,
    MIB,
    OTHER_LINES,
    SMALL,
    UUID,
    digest,
    make_ext4,
    make_partition,
    make_raid,
    make_table,
    probe,
    write_at,
)

pytestmark = MARKS


@pytest.mark.parametrize(
    ("filesystem", "size", "options"),
    [("xfs", FITS_XFS, ["noatime"]), ("ext4", SMALL, ["noatime", "discard"])],
)
def test_blank_device_is_mounted_now_and_from_fstab(host, filesystem, size, options):
    device, wanted = host.disk(size), {"filesystem": filesystem, "mount_options": options}
    before = host.snapshot(device)
    foreseen = host.run(device, check=True, **wanted)
    assert f"format {device} as {filesystem}" in foreseen.changes
    assert host.snapshot(device) == before

    assert host.run(device, **wanted) == foreseen
    line = f"UUID={probe(device, 'UUID')} {host.point} {filesystem} {','.join(options)},nofail,"
    assert host.fstab.read_text().startswith(OTHER_LINES + line)
    host.results.write_text("precious")
    assert not host.run(device, **wanted).changes

    output("umount", host.point)
    output("mount", "--fstab", host.fstab, host.point)
    assert (host.mounted("SOURCE"), host.mounted("FSTYPE")) == (device, filesystem)
    assert set(options) <= set(host.mounted("OPTIONS").split(","))
    assert host.results.read_text() == "precious"
    assert not host.run(device, **wanted).changes


@pytest.mark.parametrize("content", CONTENTS)
def test_content_is_refused_until_listed(host, content):
    device = host.disk()
    CONTENTS[content](device)
    host.refuses(device, f"{device} holds {content}, which formatting")

    before = host.snapshot(device)
    foreseen = host.run(device, check=True, wipe=[device])
    assert f"wipe {content} from {device}" in foreseen.changes
    assert host.snapshot(device) == before

    assert host.run(device, wipe=[device]) == foreseen
    assert output("wipefs", "--noheadings", "--output=LABEL", device).split() == ["pgbenchctl"]
    assert host.mounted("SOURCE") == device


def test_xfs_is_refused_as_xfs_too(host):
    device = host.disk(FITS_XFS)
    output("mkfs.xfs", "-q", "-L", "theirs", device)
    host.refuses(device, "holds xfs", filesystem="xfs")


def test_listing_counts_only_for_that_very_device(host):
    disk = host.disk()
    partition = make_partition(disk)
    make_ext4(partition)
    host.refuses(disk, "holds a gpt partition table", wipe=[partition, "/dev/other"])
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
    upper = host.show(output(*ATTACH, disk).strip())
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
    assert not again.changes
    assert f"{device} is provisioned: take it out of bench_storage_wipe." in again.notices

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
    host.run(device, wipe=[device], state_dir=str(host.root / "new"))
    assert host.results.read_text() == "precious"


def test_other_filesystem_needs_an_unmount_and_a_listing(host):
    device = host.provisioned(host.disk(FITS_XFS))
    host.refuses(device, "is in use", filesystem="xfs", wipe=[device])
    output("umount", host.point)
    host.refuses(device, "holds ext4", filesystem="xfs")
    host.run(device, filesystem="xfs", wipe=[device])
    assert host.mounted("FSTYPE") == "xfs"
    assert host.fstab.read_text().count("UUID=") == 1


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
    State(host.state).claim(UUID, Device.named(device), [])
    output("mkfs.xfs", "-q", "-m", f"uuid={UUID}", device)
    write_at(device, *in_progress)
    assert f"format {device} as xfs" in host.run(device, filesystem="xfs").changes

    output("umount", host.point)
    write_at(device, *in_progress)
    before = digest(device)
    with pytest.raises(TaskError, match="does not mount as xfs"):
        host.run(device, filesystem="xfs", wipe=[device])
    assert digest(device) == before
