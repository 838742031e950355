"""Which core a single client gets, and what is kept away from it."""

import os
import subprocess
import sys

import pytest

from pgbenchctl.model.host import Core
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import cores
from tests.fake_sys import CPU, THREADS, fake_tree

ALL = set(range(THREADS))


def write(root, files):
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")


def each_cpu(name, values):
    return {f"{CPU}/cpu{cpu}/{name}": value for cpu, value in enumerate(values)}


@pytest.mark.parametrize(
    ("files", "cpu", "kind"),
    [
        ({}, 7, None),
        ({"sys/devices/cpu_core/cpus": "0-1,4-5"}, 5, "fast"),
        (each_cpu("cpu_capacity", [446, 1024, 1024, 446] * 2), 6, "fast"),
        (each_cpu("cpufreq/cpuinfo_max_freq", [4900, 4900, 3500, 3500] * 2), 5, "fast"),
        (each_cpu("cpufreq/cpuinfo_max_freq", [4900, 4800, 4800, 4800] * 2), 7, None),
    ],
    ids=["alike", "Intel's hybrid", "Arm", "AMD's compact cores", "a favoured core"],
)
def test_the_last_cpu_of_the_fastest_kind_is_chosen(tmp_path, files, cpu, kind):
    write(fake_tree(tmp_path), files)
    assert cores.choose(None, ALL, tmp_path) == Core(cpu, kind, [cpu - 4])


def test_a_slow_core_is_taken_only_if_it_is_named_or_all_that_is_allowed(tmp_path):
    write(fake_tree(tmp_path), {"sys/devices/cpu_core/cpus": "0-1,4-5"})
    assert cores.choose(2, ALL, tmp_path) == Core(2, "slow", [6])
    assert cores.choose(None, {2, 3}, tmp_path) == Core(3, "slow", [7])
    with pytest.raises(RefusedError, match="--cpu 8"):
        cores.choose(8, ALL, tmp_path)


@pytest.mark.parametrize(("nodes", "node"), [("1", None), ("0-1", 1)])
def test_a_node_is_named_only_among_several(tmp_path, nodes, node):
    write(
        fake_tree(tmp_path), {"sys/devices/system/node/has_memory": nodes, f"{CPU}/cpu7/node1": ""}
    )
    assert cores.choose(None, ALL, tmp_path).memory_node == node


@pytest.mark.skipif(not os.access("/proc/self/numa_maps", os.R_OK), reason="needs NUMA")
def test_a_child_inherits_the_preferred_node():
    code = (
        "import os; from pgbenchctl.runner.host.cores import prefer_memory_of;"
        "assert prefer_memory_of(0); os.system('head -1 /proc/self/numa_maps')"
    )
    assert b" prefer:0 " in subprocess.check_output([sys.executable, "-c", code])


@pytest.mark.parametrize(("siblings", "away"), [([1], {0, 2}), ([], None), ([0, 1, 2], None)])
def test_the_servers_other_processes_leave_the_sibling_and_come_back(monkeypatch, siblings, away):
    everywhere, (postmaster, backend, writer) = {0, 1, 2, 3}, (10, 11, 12)
    placed = dict.fromkeys((0, postmaster, backend, writer), everywhere)
    # This machine may have too few CPUs.
    monkeypatch.setattr(os, "sched_getaffinity", placed.get)
    monkeypatch.setattr(os, "sched_setaffinity", placed.__setitem__)
    monkeypatch.setattr(cores.processes, "server_children", lambda _: [backend, writer])
    with cores.sharing(Core(3, siblings=siblings), [backend], [postmaster]):
        assert placed[0] == placed[backend] == {3}
        assert placed[postmaster] == placed[writer] == (away or everywhere)
    assert all(cpus == everywhere for cpus in placed.values())
