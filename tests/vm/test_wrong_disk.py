"""A name that is left in bench_storage_wipe erases nothing that it was not meant for."""

import re
from types import SimpleNamespace

from tests.barehosts import write_inventory
from tests.barehosts.programs import output
from tests.end_to_end.commands import pgbenchctl
from tests.remote.runs import MOUNT
from tests.vm.guest import SERIALS, bare_guest, by_id

NAME = "/dev/nvme0n1"


def test_a_reinstall_a_new_host_and_a_reused_disk(tmp_path):
    def provision(device, wipe, status=0, others=()):
        inventory = write_inventory(
            tmp_path / "hosts.yml",
            [guest, *others],
            bench_storage_device=device,
            bench_storage_filesystem="ext4",
            bench_storage_wipe=[wipe],
        )
        words = ("-i", inventory, "--limit=guest", "--tags=storage")
        return pgbenchctl("provision", *words, status=status)

    def refusal(serial, device, others=()):
        before = guest.digest(serial)
        said = provision(device, device, status=2, others=others).stderr
        assert guest.digest(serial) == before
        assert f"QEMU NVMe Ctrl, serial {serial}, 3.0 GiB" in said
        return said

    with bare_guest("guest") as guest:
        for serial in SERIALS:
            output("mkfs.ext4", "-q", "-L", f"data-{serial}", guest.disk(serial))

        # The host joins a group that lists the name. It has no other idle disk.
        guest.boot(["FIRST"])
        elder = SimpleNamespace(name="elder", variables={"ansible_host": "elder.invalid"})
        said = refusal("FIRST", NAME, others=[elder])
        assert "other hosts have the same name" in said
        assert "ext4, label 'data-FIRST'" in said
        # In an inventory of its own, the name cannot be mistaken.
        assert "All on /dev/nvme0n1" in provision(NAME, NAME).stderr
        guest.run(f"echo precious > {MOUNT}/results")

        guest.shut_down()
        guest.boot(["SECOND", "FIRST"])
        assert "has formatted that name or that disk before" in refusal("SECOND", NAME)
        # A reinstall forgets all.
        guest.run(f"umount {MOUNT}; rm -r /etc/pgbenchctl; sed -i /pgbenchctl/d /etc/fstab")
        assert "may have meant /dev/nvme1n1, which is pgbenchctl's" in refusal("SECOND", NAME)
        provision(by_id("FIRST"), by_id("FIRST"))
        assert guest.run(f"cat {MOUNT}/results") == "precious"

        # The bench disk is put to another use.
        guest.run(f"umount {MOUNT}; mkfs.ext4 -q -F -L photos /dev/nvme1n1; udevadm settle")
        said = refusal("FIRST", by_id("FIRST"))
        assert "ext4, label 'photos'" in said
        other = guest.digest("SECOND")
        provision(by_id("FIRST"), re.search(r"content-\w+", said)[0])
        assert guest.run(f"findmnt -no SOURCE,LABEL {MOUNT}").split() == [
            "/dev/nvme1n1",
            "pgbenchctl",
        ]
        assert guest.digest("SECOND") == other
