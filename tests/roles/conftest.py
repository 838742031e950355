import contextlib

import pytest

from tests.loops import private_mounts
from tests.roles.disks import Host
from tests.system import need


@pytest.fixture
def host(tmp_path):
    """Return a host for bench_storage, which has only the disks that the test gives it."""
    need({"losetup": "mount", "mkfs.xfs": "xfsprogs", "mkfs.ext4": "e2fsprogs", "sfdisk": "fdisk"})
    with contextlib.ExitStack() as devices, private_mounts():
        yield Host(tmp_path, devices)
