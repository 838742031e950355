"""What bench_storage_wipe allows. Each refusal leaves the disk as it was, byte for byte."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from plugins.module_utils.bench_storage import devices
from tests.barehosts.programs import output
from tests.end_to_end.commands import pgbenchctl
from tests.roles.disks import (
    FITS_XFS,
    MARKS,
    MIB,
    OTHER_LINES,
    digest,
    make_ext4,
    make_partition,
    make_table,
    probe,
)

pytestmark = MARKS


@pytest.fixture
def name(host):
    """Return a name that a test can pass from one disk to another, as a reboot does."""
    return host.root / "nvme0n1"


@pytest.fixture
def by_id(host, monkeypatch):
    """Return a function that gives a disk its link, as udev does."""
    folder = host.root / "by-id"
    folder.mkdir()
    monkeypatch.setattr(devices, "BY_ID", folder)
    monkeypatch.setattr(devices, "_STABLE_FOLDERS", (folder,))

    def link(device):
        (path := folder / f"nvme-{Path(device).name}").symlink_to(device)
        return path

    return link


def give(name, device):
    name.unlink(missing_ok=True)
    name.symlink_to(device)


def their_disk(host):
    make_ext4(device := host.disk())
    return device


def reinstall(host):
    output("umount", host.point)
    shutil.rmtree(host.state)
    host.fstab.write_text(OTHER_LINES)


def test_after_a_reinstall_the_name_does_not_take_the_other_disk(host, name, by_id):
    give(name, ours := their_disk(host))
    host.provisioned(name, wipe=[name])
    give(name, their_disk(host))
    host.refuses(name, "has formatted that name or that disk before", wipe=[name])
    reinstall(host)
    ours_by_id = by_id(ours)
    refusal = host.refuses(name, f"may have meant {ours}, which is pgbenchctl's", wipe=[name])
    assert f"set bench_storage_device to {ours_by_id}" in refusal.hint


def test_a_host_that_joins_the_group_keeps_its_only_idle_disk(host):
    device = their_disk(host)
    variables = {
        "ansible_connection": "local",
        "ansible_become": False,
        "bench_storage_device": device,
        "bench_storage_wipe": [device],
        "bench_storage_filesystem": "ext4",
        "bench_storage_mount_point": str(host.point),
        "bench_storage_fstab": str(host.fstab),
        "bench_storage_state_dir": str(host.state),
    }
    inventory = host.root / "hosts.yml"

    def provision(status):
        group = {"hosts": {"new": None, **others}, "vars": variables}
        inventory.write_text(yaml.safe_dump({"pgbench_hosts": group}))
        words = ("-i", inventory, "--limit=new", "--tags=storage")
        return pgbenchctl("provision", *words, status=status).stderr

    before = digest(device)
    others = {"odd": {"bench_storage_wipe": ["{{ undefined }}"]}}
    for old in (None, {"bench_storage_wipe": f"/dev/other,{device}"}):
        others["old"] = old
        said = provision(status=2)
        assert "other hosts have the same name" in said
        assert digest(device) == before

    variables["bench_storage_wipe"] = [said.split()[-3]]
    said = provision(status=0)
    assert said.index(f"warning: new: All on {device}") < said.index("format and mount")
    assert host.mounted("LABEL") == "pgbenchctl"


@pytest.mark.parametrize("state", ["ours", "released", "of a later disk"])
def test_a_bench_disk_that_was_reused_is_not_wiped_again(host, by_id, state):
    link = by_id(device := host.disk())
    host.provisioned(link, wipe=[link])
    if state == "of a later disk":
        host.run(by_id(host.disk()))
    output("umount", host.point)
    if state == "released":
        (host.state / "storage-formats.json").unlink()
    make_ext4(device)
    for listed in (link, device):
        refusal = host.refuses(listed, "has formatted that name or that disk before", wipe=[listed])
    host.run(link, wipe=[host.token_in(refusal)])
    assert probe(device, "LABEL") == "pgbenchctl"


def test_a_name_that_could_be_another_idle_disk_is_not_enough(host, by_id):
    device, rival = their_disk(host), host.disk()
    host.refuses(device, f"that name could be the idle {rival} (", wipe=[device])
    link = by_id(device)
    assert host.run(link, wipe=[link], check=True).changes
    assert host.run(link, wipe=[device], check=True).changes
    make_ext4(rival)
    host.mount_elsewhere(rival)
    assert host.run(device, wipe=[device]).changes


def test_only_a_partition_of_the_same_number_is_a_partitions_rival(host):
    make_ext4(partition := make_partition(host.disk()))
    other = host.disk()
    assert host.run(partition, wipe=[partition], check=True).changes
    host.refuses(partition, f"could be the idle {make_partition(other)}", wipe=[partition])


def test_a_refusal_shows_the_disk_and_each_partition(host):
    disk = host.disk(24 * MIB)
    make_table(disk, "gpt", 'start=2048, size=17MiB\nsize=4MiB, name="spare"\n')
    output("partx", "--update", disk)
    output("mkfs.ext4", "-q", "-L", "Fotos\x1b für", f"{disk}p1")
    backing_file = Path(f"/sys/block/{Path(disk).name}/loop/backing_file").read_text().strip()
    assert host.refuses(disk, "2 partitions").message.splitlines()[1:] == [
        f"disk: unknown model, serial {backing_file}, 24 MiB",
        "partition 1: ext4, label 'Fotos\\x1b für', 17 MiB",
        "partition 2: no signature, label 'spare', 4 MiB",
    ]


def test_a_token_is_for_one_content_on_one_disk(host, name):
    device, clone = their_disk(host), host.disk()
    output("cp", device, clone)
    token = host.token_in(host.refuses(device, "holds ext4"))
    host.refuses(clone, "No token in bench_storage_wipe is for this content", wipe=[token])
    give(name, device)
    assert host.run(name, wipe=[token], check=True).changes

    (used := host.root / "used").mkdir()
    output("mount", device, used)
    (used / "new").write_text("data")
    output("umount", used)
    host.refuses(device, "No token in bench_storage_wipe is for this content", wipe=[token])


def test_our_filesystem_is_known_by_its_label(host):
    device = host.disk(FITS_XFS)
    host.provisioned(device, wipe=[device])
    reinstall(host)
    host.refuses(device, "has formatted that name", wipe=[device], filesystem="xfs")
    assert not any("format" in change for change in host.run(device, wipe=[device]).changes)
    assert host.results.read_text() == "precious"

    output("umount", host.point)
    host.refuses(device, "has formatted that name", wipe=[device], filesystem="xfs")
    host.run(device)

    # The line in fstab is ours too, when only the record is lost.
    shutil.rmtree(host.state)
    host.run(device)
    assert host.fstab.read_text().count("UUID=") == 1
    assert json.loads((host.state / "storage.json").read_text())["uuid"] == probe(device, "UUID")


def test_a_name_that_passes_to_a_blank_disk_does_not_format_it(host, name, by_id):
    give(name, host.disk())
    host.provisioned(name)
    give(name, blank := host.disk())
    host.refuses(name, "may no longer be the disk")
    reinstall(host)
    link = by_id(blank)
    token = host.token_in(host.refuses(name, "may no longer be the disk"))
    assert host.run(name, wipe=[token], check=True).changes
    assert host.run(link).changes
    # A name by id has not passed on, whatever has become of the disk.
    output("umount", host.point)
    output("wipefs", "--all", blank)
    assert host.run(link).changes


def test_a_disk_without_a_serial_is_told_by_its_name(host, name):
    first, second = host.disk(), their_disk(host)
    # A loop device's serial number is the name of its file. Hide it, for this namespace.
    for device in (first, second):
        output("mount", "-t", "tmpfs", "none", f"/sys/block/{Path(device).name}/loop")
    give(name, first)
    host.provisioned(name)
    give(name, second)
    refusal = host.refuses(name, "has formatted that name", wipe=[name])
    assert "no serial" in refusal.message


def test_what_is_neither_a_name_nor_a_token_is_refused(host):
    host.refuses(their_disk(host), "is neither a token nor", wipe=["content-0123"])
