"""These tests run the installed command against test hosts, over real SSH."""

import shutil
from types import SimpleNamespace

import pytest

from tests.barehosts import bare_host, write_inventory
from tests.end_to_end.commands import pgbenchctl
from tests.end_to_end.initdb import cache_initdb
from tests.end_to_end.playbooks import ACCOUNT
from tests.fake_sys import fake_tree
from tests.loops import loop_device
from tests.processes import eventually
from tests.remote.runs import CHECK, MOUNT, PROVISION, left_on
from tests.system import need


@pytest.fixture(scope="session")
def provisioned(tmp_path_factory):
    """One host, and what the commands said on its way from bare to provisioned."""
    need({"losetup": "mount"})
    with loop_device(3 * 2**30) as device, bare_host("one", devices=[device]) as host:
        fake_tree(host.path("/var/lib/fake"))
        inventory = write_inventory(
            tmp_path_factory.mktemp("inventory") / "my hosts.yml",
            [host],
            # So that a cut link is noticed in seconds.
            ansible_ssh_args="-o ServerAliveInterval=1 -o ServerAliveCountMax=5",
            ansible_timeout=5,
            bench_storage_device=device,
            bench_tuning_root="/var/lib/fake",
            bench_tuning_swappiness=1,
        )
        shutil.copy(inventory, inventory.with_name("hosts.yml"))
        state = f"dpkg-query -W; cat /etc/passwd /etc/fstab; ls /etc /opt /srv; blkid -p {device}"
        before = host.run(state, check=False)
        early = pgbenchctl("sweep", "18.4", "-i", inventory, "--dry-run", status=2)
        check = CHECK.run(pgbenchctl, cwd=inventory.parent)
        untouched = host.run(state, check=False) == before
        first = PROVISION.run(pgbenchctl, cwd=inventory.parent)
        yield SimpleNamespace(**locals())


@pytest.fixture(autouse=True)
def ansible_config(monkeypatch, tmp_path_factory):
    """Keep Ansible from waking a thousand times a second, as it does by default while it waits."""
    config = tmp_path_factory.mktemp("config") / "ansible.cfg"
    config.write_text("[defaults]\ninternal_poll_interval = 0.01\n")
    monkeypatch.setenv("ANSIBLE_CONFIG", str(config))


@pytest.fixture
def host(provisioned):
    """Return the host, with initdb cached for the servers that earlier tests installed."""
    for programs in provisioned.host.path("/var/cache/pgbenchctl/servers").glob("*/bin"):
        cache_initdb(programs.parent, int(provisioned.host.run(f"id --user {ACCOUNT}")))
    yield provisioned.host
    assert eventually(lambda: not left_on(provisioned.host, f"{MOUNT}/pgbenchctl")), left_on(
        provisioned.host, f"{MOUNT}/pgbenchctl"
    )


@pytest.fixture
def inventory(provisioned):
    return provisioned.inventory
