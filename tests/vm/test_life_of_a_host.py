"""A bare guest is provisioned, loses its power or reboots in mid-sweep, and is restored."""

import json

import pytest

from tests.barehosts import write_inventory
from tests.end_to_end.commands import TINY, codes, pgbenchctl, samples_of
from tests.processes import eventually
from tests.remote.runs import MOUNT
from tests.vm.guest import SERIALS, bare_guest, by_id

ROUNDS = 4
SWEEP = ("sweep", "18.4", "18.4", *TINY, "--tests=point-query", "--tests=update-one")
UNITS = "apt-daily.timer fstrim.timer power-profiles-daemon.service"
TUNING = f"""
    cat /proc/sys/vm/swappiness /proc/sys/vm/nr_hugepages /sys/devices/system/cpu/smt/control
    grep -o '\\[.*]' /sys/kernel/mm/transparent_hugepage/enabled
    systemctl is-active {UNITS}; true"""


@pytest.fixture
def guest(filesystem):
    with bare_guest("guest", multipath=filesystem == "xfs") as made:
        yield made


def provision(guest, inventory, filesystem):
    check = pgbenchctl("provision", "-i", inventory, "--check", "--tags=storage,tuning")
    assert guest.run("ls /etc/pgbenchctl /opt/pgbenchctl", check=False) == ""
    first = pgbenchctl("provision", "-i", inventory, timeout=3600)
    for done in (check, first):
        assert f"format /dev/nvme0n1 as {filesystem}" in done.stdout
        assert "stop the unit: fstrim.timer" in done.stdout
        assert "Could not set the governor" in done.stderr
    assert pgbenchctl("provision", "-i", inventory).stdout == "guest: nothing to change\n"


def check_detached_runner(guest):
    """The login that started it has ended, and that kills all of a login's processes here."""
    runner = guest.run(f"cat {MOUNT}/pgbenchctl/*/runner.lock")
    assert "/system.slice/pgbenchctl-" in guest.run(f"cat /proc/{runner}/cgroup")
    assert "pgbenchctl" in guest.run("systemd-inhibit --list")
    limits = guest.run(f"prlimit --pid={runner} --nofile --memlock --noheadings --output=SOFT")
    assert limits.split() == ["1048576", "unlimited"]
    assert "prefer:1" in guest.run(f"cat /proc/$(pgrep --parent {runner})/numa_maps")


def check_report(run, filesystem):
    report = json.loads((run / "report.json").read_text())
    assert (report["provisional"], report["rounds"]) == (False, list(range(1, ROUNDS + 1)))
    samples = [sample for sample in samples_of(run) if sample["test"] == "update-one"]
    assert len(samples) == 2 * ROUNDS
    assert not any(sample["invalid"] for sample in samples)
    assert report["host"]["storage"]["filesystem"] == filesystem
    warnings = codes(report)
    assert "resumed" in warnings
    assert "tuning-lost" not in warnings
    assert "In a virtual machine, set it on the machine beneath" in warnings["tuning-unmet"]
    # A drain is a checkpoint, which must reach the disk.
    drains = [sample for sample in samples_of(run) if "drain" in sample["test"]]
    assert any(sample["counters"]["device_written_bytes"] for sample in drains)
    return report


@pytest.mark.parametrize("filesystem", ["xfs", "ext4"])
def test_provision_sweep_reboot_resume_and_restore(guest, filesystem, tmp_path):
    """The XFS guest has multipath and SMT, and loses its power. The other one reboots cleanly."""
    is_xfs, run = filesystem == "xfs", tmp_path / "run"
    guest.boot()
    untuned = guest.run(TUNING).split()
    assert untuned[-3:] == ["active"] * 3
    inventory = write_inventory(
        tmp_path / "hosts.yml",
        [guest],
        bench_packages_compilers=False,
        bench_storage_device=by_id("FIRST"),
        bench_storage_filesystem=filesystem,
        bench_tuning_governor="performance",
        bench_tuning_smt=is_xfs,
        bench_tuning_swappiness=1,
        bench_tuning_huge_pages=8,
        bench_tuning_transparent_huge_pages="never",
        bench_tuning_quiet_timers=True,
    )
    provision(guest, inventory, filesystem)
    tuned = ["1", "8", "on" if is_xfs else "off", "[never]", *["inactive"] * 3]
    assert guest.run(TUNING).split() == tuned

    words = (f"--rounds={ROUNDS}", "--schedule=serial", "-i", inventory, "--out", run)
    pgbenchctl(*SWEEP, *words, "--detach")
    finished = f"ls {MOUNT}/pgbenchctl/*/plan-001/samples"
    assert eventually(lambda: "0001" in guest.run(f"sleep 2; {finished}", check=False), 900)
    check_detached_runner(guest)
    assert f"{ROUNDS:04}" not in guest.run(finished)
    if is_xfs:
        guest.power_off()
    else:
        guest.shut_down()

    guest.boot(reversed(SERIALS))
    assert guest.run(f"findmnt -no SOURCE,FSTYPE {MOUNT}").split() == [
        "/dev/nvme1n1",
        filesystem,
    ]
    assert guest.run(TUNING).split() == tuned
    pgbenchctl("resume", run)
    core = check_report(run, filesystem)["host"]["core"]
    assert (core["cpu"], core["siblings"]) == ((3, [2]) if is_xfs else (2, []))
    assert guest.run(f"ls {MOUNT}/pgbenchctl; systemctl list-units -q 'pgbenchctl-2*'") == ""
    # Nothing but the sweep has trimmed since the boot. The twelfth number counts discards.
    assert guest.run("awk '$12 > 0' /sys/block/nvme1*/stat")
    again = pgbenchctl("provision", "-i", inventory, "--tags=storage,tuning")
    assert again.stdout == "guest: nothing to change\n"

    pgbenchctl("provision", "-i", inventory, "--restore")
    assert guest.run(TUNING).split() == untuned
    assert guest.run("find /etc/systemd -name '*pgbenchctl*'; ls /etc/*/tuning.*; true") == ""
    guest.shut_down()
    guest.boot()
    assert guest.run(TUNING).split() == untuned
