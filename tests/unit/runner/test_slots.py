"""A mended copy equals a new one, whatever the server did to it."""

import random
import shutil

import pytest

from benchmarks.support import open_directory
from pgbenchctl.runner.cluster.slots import Restore, Slot, restore
from pgbenchctl.runner.cluster.snapshots import Snapshot
from pgbenchctl.runner.host.workspace import Workspace
from tests.barehosts.programs import output
from tests.loops import loop_device, private_mounts
from tests.system import need

SEGMENT = "pg_wal/000000010000000000000001"


@pytest.fixture
def workspace():
    with open_directory() as directory:
        made = Workspace(directory / "plan", None)
        yield made
        made.remove()


def content(directory):
    paths = directory.rglob("*")
    return {path.relative_to(directory): path.is_dir() or path.read_bytes() for path in paths}


def snapshot_of(workspace, name, rng):
    data = workspace.clusters / name
    for file in (SEGMENT, "base/5/1", "base/5/2", "base/6/1", "global/pg_control", "PG_VERSION"):
        (data / file).parent.mkdir(parents=True, exist_ok=True)
        (data / file).write_bytes(rng.randbytes(rng.choice([10, 300_000, 700_000])))
    return Snapshot.at(data)


def damage(data, rng):
    for file in sorted(path for path in data.rglob("*") if path.is_file()):
        old = file.read_bytes()
        place = rng.randrange(len(old))
        changed = old[:place] + bytes([old[place] ^ 1]) + old[place + 1 :]
        new = rng.choice([old, old, changed, old[:place], old + b"more", None])
        if new is None:
            file.unlink()
        elif new is not old:
            file.write_bytes(new)
    shutil.rmtree(data / rng.choice(["base/6", "global"]))
    (data / "base/7").mkdir()
    (data / "base/7/1").touch()
    (data / "postmaster.pid").touch()


@pytest.mark.parametrize("seed", range(5))
def test_each_slot_gets_its_snapshot_back_whichever_it_had(workspace, seed):
    rng = random.Random(seed)
    snapshots = [snapshot_of(workspace, name, rng) for name in "ab"]
    originals = {own: content(own.data) for own in snapshots}
    slots = [Slot(workspace, number) for number in range(2)]
    for _ in range(4):
        pairs = list(zip(slots, rng.choices(snapshots, k=2), strict=True))
        restore(workspace, [Restore(*pair, 0) for pair in pairs], may_mend=True, writes=seed > 2)
        for slot, snapshot in pairs:
            assert content(slot.data) == content(snapshot.data) == originals[snapshot]
            damage(slot.data, rng)


@pytest.mark.parametrize("may_mend", [True, False])
def test_a_file_is_kept_only_where_its_place_cannot_matter(workspace, may_mend):
    restores = [Restore(Slot(workspace, 0), snapshot_of(workspace, "a", random.Random(0)), 0)]
    file, witness = restores[0].slot.data / "base/5/1", workspace.clusters / "witness"
    restore(workspace, restores, may_mend=may_mend, writes=True)
    witness.hardlink_to(file)
    restore(workspace, restores, may_mend=may_mend, writes=True)
    assert file.samefile(witness) == may_mend


def shared_files(data):
    """Return the names of the files that have an extent in common with another file."""
    files = (path for path in data.rglob("*") if path.is_file())
    return {
        str(path.relative_to(data)) for path in files if "shared" in output("filefrag", "-sv", path)
    }


@pytest.mark.slow
@pytest.mark.xdist_group("storage")
def test_on_xfs_nothing_that_is_written_to_shares_its_blocks(tmp_path):
    need({"losetup": "mount", "mkfs.xfs": "xfsprogs", "filefrag": "e2fsprogs"})
    with loop_device(300 * 2**20) as device, private_mounts():
        output("mkfs.xfs", "-q", "-m", "reflink=1", device)
        output("mount", device, tmp_path)
        workspace = Workspace(tmp_path / "plan", None)
        slot, snapshot = Slot(workspace, 0), snapshot_of(workspace, "a", random.Random(0))
        restore(workspace, [Restore(slot, snapshot, 0)], may_mend=True, writes=False)
        for_reads = shared_files(slot.data)
        restore(workspace, [Restore(slot, snapshot, 0)], may_mend=True, writes=True)
        for_writes = shared_files(slot.data)
        workspace.remove()
    assert "base/5/1" in for_reads
    assert SEGMENT not in for_reads
    assert not for_writes
