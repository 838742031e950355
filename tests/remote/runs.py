import json
from collections import Counter

import pytest

from tests.end_to_end.commands import TINY, samples_of
from tests.processes import alive, eventually, matching
from tests.recipes import Command

# One process has the hosts.
MARKS = [pytest.mark.slow, pytest.mark.xdist_group("remote")]
MOUNT = "/srv/pgbenchctl"
CHECK = Command("Set up a bench host", "provision .* --check")
PROVISION = Command("Set up a bench host", r"provision .*\.yml$")
SWEEP = ("sweep", "18.4", "18.4", *TINY, "--tests=point-query", "--seconds=0.15")


def left_on(host, work_dir):
    """Return runs' files, and processes other than an SSH connection that has yet to time out."""
    files = [*host.path(work_dir).glob("*"), *host.path("/tmp").glob("pgbenchctl-*")]
    return files + matching(alive(host.processes()), lambda process: process.name() != "sshd")


def turns_fetched(run, name="one"):
    return sorted(file.stem for file in run.glob(f"hosts/{name}/plan-*/samples/*.jsonl"))


def await_turns(run, count, name="one"):
    assert eventually(lambda: len(turns_fetched(run, name)) >= count, 180)


def runners(host):
    return matching(host.processes(), lambda process: "runner.zip" in " ".join(process.cmdline()))


def assert_whole(run, rounds):
    """Each arm has each round once, all with the same work."""
    samples = samples_of(run)
    seen = Counter((sample["round"], sample["arm"]) for sample in samples)
    assert seen == {(n, arm): 1 for n in range(1, rounds + 1) for arm in ("18.4", "18.4#2")}
    assert not any(sample["invalid"] for sample in samples)
    assert len({(sample["host"], sample["work"]) for sample in samples}) == len(
        list(run.glob("hosts/*"))
    )
    report = json.loads((run / "report.json").read_text())
    assert (report["provisional"], report["rounds"]) == (False, list(range(1, rounds + 1)))
    return report
