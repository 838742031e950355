"""The bench_tuning role's tasks for systemd, on a fake tree. tests/vm has a real manager."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.fake_sys import CPU, fake_tree, snapshot, value_of
from tests.plays import play

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd"),
]
SERVICE = "pgbenchctl-tuning.service"
TIMER = "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"
UNITS = {
    "usr/lib/systemd/system/fstrim.timer": TIMER,
    "etc/systemd/system/logrotate.timer": TIMER,
    "etc/systemd/system/backup.timer": TIMER,
    "usr/lib/systemd/system/power-profiles-daemon.service": "[Service]\nExecStart=/bin/true\n",
}
WISHES = {"smt": False, "governor": "performance", "swappiness": 1, "quiet_timers": True}


@pytest.fixture
def root(tmp_path):
    root = fake_tree(tmp_path / '50% "of" it\'s')
    (root / "run/systemd/system").mkdir(parents=True)
    for name, text in UNITS.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def changes_of(root, entry, check=False):
    variables = {f"bench_tuning_{item}": value for item, value in WISHES.items()}
    variables["bench_tuning_root"] = str(root)
    task = {"include_role": {"name": "bench_tuning", "tasks_from": entry}}
    return play([task], variables, "bench_tuning_result.changes", check=check)


def check_that_systemd_reads_the_units(root):
    dump = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", "--generators=no", SERVICE, "logrotate.timer"],
        env={
            **os.environ,
            "SYSTEMD_UNIT_PATH": str(root / "etc/systemd/system"),
            "SYSTEMD_LOG_LEVEL": "debug",
        },
        capture_output=True,
        text=True,
    )
    assert not re.search(r"(pgbenchctl.conf|tuning.service):\d+:", dump.stderr)
    command = re.search(r"Command Line: (.*)", dump.stdout)[1]
    assert shlex.split(command) == ["/bin/sh", str(root / "etc/pgbenchctl/tuning.sh")]
    condition = re.search(r"(ConditionPathExists): (\S+)", dump.stdout).expand(r"\1=\2")
    tried = subprocess.run(["systemd-analyze", "condition", condition], capture_output=True)
    assert b"Conditions failed" in tried.stderr


def check_that_the_script_tunes_past_a_knob_that_fails(root):
    applied = json.loads((root / "etc/pgbenchctl/tuning.json").read_text())["applied"]
    fake_tree(root)
    shutil.rmtree(root / CPU / "smt")
    del applied[str(root / CPU / "smt/control")]
    subprocess.run(["/bin/sh", root / "etc/pgbenchctl/tuning.sh"], check=True, capture_output=True)
    assert {path: value_of(path) for path in applied} == applied
    fake_tree(root)


def test_units_are_foreseen_written_and_removed(root):
    before = snapshot(root)
    foreseen = changes_of(root, "main", check=True)
    assert snapshot(root) == before
    changes = changes_of(root, "main")
    assert changes == foreseen
    assert changes[-4:] == [
        f"tune again at boot with {SERVICE}",
        "quiet fstrim.timer",
        "quiet logrotate.timer",
        "quiet power-profiles-daemon.service",
    ]
    check_that_systemd_reads_the_units(root)
    check_that_the_script_tunes_past_a_knob_that_fails(root)

    assert {f"remove {SERVICE}", "put back fstrim.timer"} < set(changes_of(root, "restore"))
    assert snapshot(root) == before
    assert not list(root.glob("etc/systemd/system/*.d"))
