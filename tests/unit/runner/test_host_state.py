"""What the runner records of its host."""

import json
import os
from dataclasses import replace

import pytest

from pgbenchctl.model.host import Storage, Tuning
from pgbenchctl.model.plan import PreparedHost
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.disturbances import Disturbances
from pgbenchctl.runner.host.facts import host_facts, read_tuning
from pgbenchctl.runner.resume import check_host
from tests.fake_sys import CPU, fake_tree

HOST = PreparedHost(
    name="a", user=None, memory_bytes=2**30, servers={}, configs=[], shrunk_presets=[]
)


def test_the_tuning_is_read_and_what_a_reboot_undid_is_found(tmp_path):
    root = fake_tree(tmp_path)
    pages, swappiness = "sys/kernel/mm/transparent_hugepage/enabled", "proc/sys/vm/swappiness"
    applied = {str(root / pages): "madvise", str(root / swappiness): "1"}
    (root / "tuning.json").write_text(json.dumps({"applied": applied, "unmet": ["No turbo."]}))
    state = read_tuning(root)
    assert (state.governor, state.turbo, state.smt) == ("powersave", True, "on")
    host = replace(HOST, tuning_record=str(root / "tuning.json"), unprovisioned=["No SMT."])
    tuning = host_facts(tmp_path, host, None).tuning
    assert (tuning.lost, tuning.unmet) == ([str(root / swappiness)], ["No turbo.", "No SMT."])


def test_a_host_without_knobs_has_none(tmp_path):
    assert read_tuning(tmp_path) == Tuning()


def test_rounds_that_were_busy_or_throttled(tmp_path):
    root = fake_tree(tmp_path)

    def spent(user=0, stolen=0):
        tick = os.sysconf("SC_CLK_TCK")
        (root / "proc/stat").write_text(f"cpu {user * tick} 0 0 0 0 0 0 {stolen * tick} 0 0\n")

    disturbances = Disturbances(root)
    spent()
    for number, event in enumerate(
        [
            spent,
            lambda: spent(user=5),
            lambda: spent(user=5, stolen=5),
            lambda: (root / CPU / "cpu3/thermal_throttle/core_throttle_count").write_text("2\n"),
        ]
    ):
        with disturbances.during(number):
            event()
    assert disturbances.conditions.busy_rounds == [1, 2]
    assert disturbances.conditions.throttled_rounds == [3]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"cpus": 1024}, "cpus was 1024"),
        ({"installed_memory_bytes": 2**50}, "memory was"),
        ({"storage": Storage(free_bytes=0, mount_point="/mnt/nvme")}, "mount_point was /mnt/nvme"),
    ],
)
def test_a_run_is_resumed_only_on_the_same_hardware(change, said, tmp_path):
    facts = host_facts(tmp_path, HOST, None)
    check_host(replace(facts, kernel="older"), facts)
    with pytest.raises(RefusedError, match=said):
        check_host(replace(facts, **change), facts)
