"""The real outbox and channel, on a folder that stands for a host's."""

import fcntl
import json
import tarfile

import pytest

from pgbenchctl.hosts.channel import Channel, LostError
from pgbenchctl.hosts.playbooks import RunPlace
from pgbenchctl.results.host_files import HostFiles
from tests.paths import DATA


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "host/plan-001/samples").mkdir(parents=True)
    for name in ("samples/round-0001-a.jsonl", "samples/round-0002-a.jsonl.partial", "server.log"):
        (tmp_path / "host/plan-001" / name).write_text(name)
    (tmp_path / "host/plan-001/status.json").write_text(json.dumps({"state": "running"}))
    return tmp_path / "host/plan-001"


@pytest.fixture
def files(tmp_path):
    files = HostFiles.named(tmp_path / "run", "../a b")
    files.add_plan({}, {})
    return files


def fetch(files, plan, mount_point="", meanwhile=lambda: None):
    place = RunPlace(str(plan.parent), mount_point, python="")
    channel = Channel(files, place, None)
    try:
        meanwhile()
        while not channel.caught_up:
            channel.read()
    finally:
        channel.close()
    return set(files.digests()) - {"plan.json"}


def test_whole_files_come_at_once_and_logs_at_the_end(files, plan, tmp_path):
    assert (files.name, files.path.parent) == ("../a b", tmp_path / "run/hosts")
    with (plan.parent / "runner.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert fetch(files, plan) == {"samples/round-0001-a.jsonl", "status.json"}
        assert (files.contact.ended, files.status.state) == (False, "running")
    assert fetch(files, plan) == {"samples/round-0001-a.jsonl", "status.json", "server.log"}
    assert (files.contact.ended, files.status.state) == (True, "failed")


def test_a_copy_that_differs_never_lets_the_hosts_be_removed_and_is_fetched_again(files, plan):
    copy = files.latest / "server.log"
    copy.write_text("server.log")
    with pytest.raises(LostError, match="do not match"):
        fetch(files, plan, meanwhile=lambda: copy.write_text("rot"))
    assert not files.contact.ended
    fetch(files, plan)
    assert (copy.read_text(), files.contact.ended) == ("server.log", True)


def test_storage_that_is_not_mounted_is_not_taken_for_a_run_that_is_gone(files, tmp_path):
    with pytest.raises(LostError, match="not mounted"):
        fetch(files, tmp_path / "absent/plan-001", mount_point=str(tmp_path))
    assert not files.contact.ended
    # The same for a work directory on a disk of the user's own.
    with tarfile.open(DATA / "format-1.tar.gz") as archive:
        facts = json.load(archive.extractfile("run/hosts/localhost/plan-001/facts.json"))
    facts["storage"]["mount_point"] = str(tmp_path)
    (files.latest / "facts.json").write_text(json.dumps(facts))
    with pytest.raises(LostError, match="not mounted"):
        fetch(files, tmp_path / "absent/plan-001")
