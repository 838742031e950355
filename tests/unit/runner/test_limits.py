"""The limits that the runner raises, and the quota that it and the roles respect."""

import os
import subprocess
import sys

import pytest

from pgbenchctl.runner.host import cgroups
from plugins.module_utils.bench_common import cgroups as cgroups_of_the_roles

VERSION_1 = "4:cpu,cpuacct:/a/b", "cpu,cpuacct/a"
VERSION_2 = "0::/a/b", "a"


@pytest.mark.parametrize("reader", [cgroups, cgroups_of_the_roles])
@pytest.mark.parametrize(
    ("version", "files", "quota", "cpus"),
    [
        (VERSION_2, {"b/cpu.max": "max 100000"}, None, 16),
        (VERSION_2, {"b/cpu.max": "800000 100000", "cpu.max": "125000 50000"}, 2.5, 2),
        (VERSION_2, {"b/cpu.max": "50000 100000"}, 0.5, 1),
        (VERSION_1, {"b/cpu.cfs_quota_us": "-1", "b/cpu.cfs_period_us": "100000"}, None, 16),
        (VERSION_1, {"cpu.cfs_quota_us": "300000", "cpu.cfs_period_us": "100000"}, 3, 3),
    ],
)
def test_the_tightest_quota_counts(tmp_path, monkeypatch, reader, version, files, quota, cpus):
    membership, folder = version
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"{membership}\n")
    (tmp_path / "sys/fs/cgroup" / folder / "b").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "sys/fs/cgroup" / folder / name).write_text(f"{text}\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    assert (reader.cpu_quota(tmp_path), reader.usable_cpus(tmp_path)) == (quota, cpus)


def test_a_logins_limits_are_raised():
    code = (
        "import resource as r; from pgbenchctl.runner.host.limits import set_limits; set_limits();"
        "print(r.getrlimit(r.RLIMIT_NOFILE)[0], r.getrlimit(r.RLIMIT_MEMLOCK)[0])"
    )
    low = ["prlimit", "--nofile=256:1024", "--memlock=4096:65536"]
    files, locked = map(int, subprocess.check_output([*low, sys.executable, "-c", code]).split())
    assert files >= 1024
    assert locked == -1 or locked >= 65536
