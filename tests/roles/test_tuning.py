"""The bench_tuning role's Python, always on a fake tree."""

import errno
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from plugins.module_utils.bench_tuning.files import Files, locate
from plugins.module_utils.bench_tuning.systemd import SystemctlError, Systemd

from plugins.module_utils.bench_common.errors import RefusedError
from plugins.module_utils.bench_tuning import boot, tuning
from plugins.module_utils.bench_tuning.items import (
    BOOST,
    HUGE_PAGES,
    KNOBS,
    NO_TURBO,
    POLICIES,
    SMT,
    TRANSPARENT,
)
from plugins.module_utils.bench_tuning.kernel import Kernel
from tests.fake_sys import CORES, CPU, THREADS, fake_tree

SWAPPINESS = "proc/sys/vm/swappiness"
EVERYTHING = {
    "smt": False,
    "governor": "performance",
    "turbo": False,
    "transparent_huge_pages": "never",
    "huge_pages": "24GB",
    "swappiness": 1,
    "quiet_timers": True,
}
TIMER = "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


class Host:
    """A fake tree, and what plain files cannot do: the answers of a kernel and of a manager."""

    def __init__(self, root, monkeypatch):
        self.root = fake_tree(root, "amd-pstate-epp")
        self.record = root / "state/tuning.json"
        self.refusing = set()
        self.most_pages = 10**9
        self.active = set()
        self.failing_verb = None
        contents, write = Kernel.contents, Kernel.write

        def check_online(knob):
            policy = re.match(rf"{POLICIES}(\d+)", knob)
            if policy and int(policy[1]) >= CORES and self[SMT] == "off":
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

        def kernel_contents(kernel, knob):
            check_online(knob)
            return contents(kernel, knob)

        def kernel_write(kernel, knob, value):
            assert knob in json.loads(self.record.read_text())["earlier"]
            check_online(knob)
            per_policy = knob.endswith("/boost") and knob != BOOST
            if knob in self.refusing or (per_policy and self[BOOST] == "0"):
                raise OSError(errno.EPERM, os.strerror(errno.EPERM))
            if knob == HUGE_PAGES:
                value = str(min(int(value), self.most_pages))
            write(kernel, knob, value)
            if knob == BOOST:
                for path in root.glob(f"{POLICIES}*/boost"):
                    path.write_text(f"{value}\n")

        monkeypatch.setattr(Kernel, "contents", kernel_contents)
        monkeypatch.setattr(Kernel, "write", kernel_write)
        monkeypatch.setattr(Systemd, "systemctl", lambda _, *words: self.manager(*words))

    def manager(self, verb, *words):
        units = [word for word in words if not word.startswith("-")]
        if verb == self.failing_verb:
            raise SystemctlError(f"systemctl {verb} failed: no answer")
        if verb == "stop":
            self.active -= set(units)
        if verb == "start":
            folder = self.root / "etc/systemd/system"
            self.active |= {u for u in units if not (folder / f"{u}.d/pgbenchctl.conf").exists()}
        return "\n\n".join("active" if unit in self.active else "inactive" for unit in units)

    def __getitem__(self, knob):
        return value_of(self.root / knob)

    def __setitem__(self, knob, value):
        (self.root / knob).write_text(f"{value}\n")

    def with_systemd(self):
        add_systemd(self.root)
        self.active = {"apt-daily.timer", "logrotate.timer", "backup.timer"}

    def state(self):
        return snapshot(self.root), set(self.active)

    def tune(self, **variables):
        return tune(self.root, **variables)

    def restore(self, check=False):
        return restore(self.root, check)

    def applied(self):
        return json.loads(self.record.read_text())["applied"]


def value_of(path):
    return re.sub(r".*\[(.*)\].*", r"\1", Path(path).read_text().strip())


def snapshot(root):
    files = [path for path in root.rglob("*") if path.is_symlink() or path.is_file()]
    return {path: path.readlink() if path.is_symlink() else value_of(path) for path in files}


def add_systemd(root):
    (root / "run/systemd/system").mkdir(parents=True)
    places = {"apt-daily": "usr/lib", "fstrim": "usr/lib", "logrotate": "etc", "backup": "etc"}
    for name, place in places.items():
        folder = root / place / "systemd/system"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.timer").write_text(TIMER)


def tune(root, check=False, **variables):
    run = tuning.begin(str(root), str(root / "state"), check)
    tuning.tune(run, variables)
    return run


def restore(root, check=False):
    run = tuning.begin(str(root), str(root / "state"), check)
    tuning.restore(run)
    return run


@pytest.fixture
def host(tmp_path, monkeypatch):
    # Thousands of them would make up most of the time.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Host(tmp_path / "host", monkeypatch)


def test_defaults_change_nothing(host):
    before = host.state()
    run = host.tune(**dict.fromkeys(KNOBS), quiet_timers=False)
    assert (run.changes, run.notices) == ([], [])
    run = host.restore()
    assert not run.changes and "no tuning to restore" in run.notices[0]
    assert host.state() == before and not host.record.parent.exists()


def test_tuning_and_restoring_match_check_mode(host):
    host.with_systemd()
    before = host.state()
    predicted = host.tune(check=True, **EVERYTHING)
    assert host.state() == before
    run = host.tune(**EVERYTHING)
    assert (run.changes, run.notices) == (predicted.changes, [])
    expected = {SMT: "off", BOOST: "0", HUGE_PAGES: "12288", SWAPPINESS: "1"}
    expected |= {f"{TRANSPARENT}/enabled": "never", f"{TRANSPARENT}/defrag": "never"}
    for core in range(CORES):
        expected[f"{POLICIES}{core}/scaling_governor"] = "performance"
        expected[f"{POLICIES}{core}/boost"] = "0"
    assert {knob: host[knob] for knob in expected} == expected
    assert host.applied() == {str(host.root / knob): value for knob, value in expected.items()}
    assert host.active == {"backup.timer"}

    tuned = host.state()
    assert not host.tune(**EVERYTHING).changes and not host.tune(check=True, **EVERYTHING).changes
    predicted = host.restore(check=True)
    assert host.state() == tuned
    run = host.restore()
    assert (run.changes, run.notices) == (predicted.changes, [])
    assert host.state() == before


def test_anyone_can_read_the_record(host):
    umask = os.umask(0o077)
    try:
        host.tune(swappiness=1)
    finally:
        os.umask(umask)
    assert host.record.stat().st_mode & 0o777 == 0o644
    assert host.record.parent.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("driver", "knob", "value"), [("intel_pstate", NO_TURBO, "1"), ("acpi-cpufreq", BOOST, "0")]
)
def test_turbo_with_other_drivers(tmp_path, driver, knob, value):
    before = snapshot(fake_tree(tmp_path, driver))
    tune(tmp_path, turbo=False)
    assert value_of(tmp_path / knob) == value
    restore(tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "spellings", "knob", "value"),
    [
        ("turbo", [False, "false", "False", "off", "no", 0], BOOST, "0"),
        ("smt", [True, "true", "on", "yes", 1], SMT, "on"),
        ("transparent_huge_pages", [False, "off", "never"], f"{TRANSPARENT}/enabled", "never"),
        ("huge_pages", [768, "768", "1.5GB", "1536 MB", "1535m", "1.5GiB"], HUGE_PAGES, "768"),
        ("huge_pages", [0, False, "off"], HUGE_PAGES, "0"),
        ("swappiness", [0, "0"], SWAPPINESS, "0"),
    ],
)
def test_spellings(host, name, spellings, knob, value):
    for spelling in spellings:
        host.tune(**{name: spelling})
        assert host[knob] == host.applied()[str(host.root / knob)] == value
        host.restore()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("governor", ["perfomance", False, ["performance"]]),
        ("turbo", ["maybe", 2]),
        ("smt", ["forceoff"]),
        ("transparent_huge_pages", [True, "defer"]),
        ("huge_pages", [-1, 1.5, "50%", True, "29GB", 10**6, "9" * 400 + "GB"]),
        ("swappiness", [-1, 201, "low", False, 1.5]),
        ("quiet_timers", ["all"]),
    ],
)
def test_nonsense_is_refused_before_any_change(host, name, values):
    before = host.state()
    for value in values:
        with pytest.raises(RefusedError, match=f"bench_tuning_{name}"):
            host.tune(**{**EVERYTHING, name: value})
    assert host.state() == before


def test_the_first_earlier_value_survives_and_a_dropped_item_goes_back(host):
    host.tune(swappiness=10, governor="performance")
    host[SWAPPINESS] = 33
    host.tune(swappiness=1, governor="performance")
    assert host.tune(governor="performance").changes == ["put back swappiness"]
    assert host[SWAPPINESS] == "60" and str(host.root / SWAPPINESS) not in host.applied()
    host[SWAPPINESS] = 20
    host.tune()
    assert host[SWAPPINESS] == "20" and not host.record.exists()


@pytest.mark.slow
@pytest.mark.parametrize("smt", ["on", "off"])
def test_any_two_runs_can_be_restored(host, smt):
    host[f"{POLICIES}1/boost"] = 0
    host[SMT] = smt
    online = range(THREADS if smt == "on" else CORES)
    knobs = [f"{POLICIES}{cpu}/{name}" for cpu in online for name in ("scaling_governor", "boost")]
    before = {knob: host[knob] for knob in (SMT, BOOST, *knobs)}
    rest = ({}, {"governor": "performance", "turbo": False})
    choices = [{"smt": smt, **more} for smt in (None, True, False) for more in rest]
    for first, second in itertools.product(choices, repeat=2):
        host.tune(**first)
        host.tune(**second)
        assert not host.tune(**second).changes, (first, second)
        host.restore()
        assert {knob: host[knob] for knob in before} == before, (first, second)
        assert not host.record.exists()


def test_turbo_on_reaches_a_policy_that_had_it_off(host):
    host[f"{POLICIES}1/boost"] = 0
    before = host.state()
    host.tune(turbo=True)
    assert host[f"{POLICIES}1/boost"] == "1"
    host.restore()
    assert host.state() == before


def test_offline_cpus_get_their_governor_back_with_smt(host):
    before = host.state()
    host.tune(governor="performance")
    host.tune(governor="performance", smt=False)
    assert "when SMT is on again" in host.tune(smt=False).notices[0]
    host.restore()
    assert host.state() == before


def test_cpus_that_smt_brings_online_are_tuned_and_put_back(host):
    host[SMT] = "off"
    before = host.state()
    host.tune(turbo=False)
    host.tune(turbo=False, smt=True, governor="performance")
    assert host[f"{POLICIES}7/scaling_governor"] == "performance"
    host.restore()
    assert host.state() == before


@pytest.mark.slow
@pytest.mark.parametrize("interrupted", ["tune", "restore"])
def test_restoring_after_an_interruption_at_any_step(host, monkeypatch, interrupted):
    host.with_systemd()
    before = host.state()
    steps_left = [-1]

    def stoppable(method):
        def step(*arguments):
            steps_left[0] -= 1
            if steps_left[0] == 0:
                raise KeyboardInterrupt
            return method(*arguments)

        return step

    steps = {Kernel: ["write"], Files: ["write", "link", "remove"], Systemd: ["order"]}
    for owner, names in steps.items():
        for name in names:
            monkeypatch.setattr(owner, name, stoppable(getattr(owner, name)))
    for count in itertools.count(1):
        if interrupted == "restore":
            host.tune(**EVERYTHING)
        steps_left[0] = count
        try:
            host.restore() if interrupted == "restore" else host.tune(**EVERYTHING)
            break
        except KeyboardInterrupt:
            host.restore()
        assert host.state() == before, count
    assert count > 15


def test_a_host_without_knobs_gets_notices(tmp_path):
    run = tune(tmp_path, **EVERYTHING)
    assert sum("no such setting" in notice for notice in run.notices) == len(KNOBS)
    assert "systemd is not running" in run.notices[-1]
    assert not run.changes and not list(tmp_path.iterdir())


def test_what_the_host_cannot_do_is_a_notice(host):
    host[SMT] = "notsupported"
    host.refusing = {BOOST, *(f"{POLICIES}{cpu}/boost" for cpu in range(THREADS))}
    host.most_pages = 100
    wishes = {"smt": True, "governor": "ondemand", "turbo": False, "huge_pages": 500}
    run = host.tune(**wishes)
    expected = ["do not offer", "only performance, powersave", "and 8 more", "100 of 500", "reboot"]
    assert all(words in notice for words, notice in zip(expected, run.notices, strict=True))
    assert host.applied() == {str(host.root / HUGE_PAGES): "100"}
    assert not host.tune(**wishes).changes and not host.tune(check=True, **wishes).changes


def test_a_value_that_will_not_go_back_stays_recorded(host):
    host.tune(swappiness=1, huge_pages=5)
    host.refusing = {SWAPPINESS}
    assert "Could not put back swappiness" in host.restore().notices[0]
    assert host[HUGE_PAGES] == "0" and host.applied() == {}
    host.refusing = set()
    host.restore()
    assert host[SWAPPINESS] == "60" and not host.record.exists()


def test_a_knob_that_is_gone_does_not_hold_up_restoring(host):
    host.tune(swappiness=1)
    (host.root / SWAPPINESS).unlink()
    assert "gone or offline" in host.restore().notices[0]
    assert not host.record.exists()


def test_timers_that_fail_to_start_stay_recorded(host):
    host.with_systemd()
    before = host.state()
    host.tune(quiet_timers=True)
    host.failing_verb = "start"
    assert "Could not start the timers" in host.tune(quiet_timers="off").notices[0]
    host.failing_verb = None
    host.restore()
    assert host.state() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: "{",
        lambda record: json.dumps({**record, "format": 2}),
        lambda record: json.dumps({**record, "earlier": []}),
        lambda record: json.dumps({**record, "earlier": {"proc/meminfo": "1"}}),
        lambda record: json.dumps({**record, "root": record["root"] + "2"}),
    ],
)
def test_a_damaged_or_foreign_record_is_refused(host, damage):
    host.tune(swappiness=1)
    host.record.write_text(damage(json.loads(host.record.read_text())))
    before = host.state()
    with pytest.raises(RefusedError, match="earlier values"):
        host.restore()
    assert host.state() == before


def test_another_root_has_its_own_etc(tmp_path):
    assert locate(str(tmp_path), "/etc/pgbenchctl") == (tmp_path, tmp_path / "etc/pgbenchctl")


def test_a_root_that_is_not_a_directory_is_refused(tmp_path):
    for root in ("", "relative", str(tmp_path / "missing")):
        with pytest.raises(RefusedError, match="bench_tuning_root"):
            locate(root, str(tmp_path))


@pytest.mark.parametrize("folder", ["sys", "proc", "etc"])
def test_a_link_out_of_the_root_is_not_followed(tmp_path, folder):
    root, other = fake_tree(tmp_path / "root"), fake_tree(tmp_path / "other")
    add_systemd(root)
    add_systemd(other)
    shutil.rmtree(root / folder)
    (root / folder).symlink_to(other / folder)
    before = snapshot(other)
    with pytest.raises(RefusedError, match="leads out"):
        tune(root, **EVERYTHING)
    assert snapshot(other) == before


def test_another_root_starts_no_program(tmp_path, monkeypatch):
    add_systemd(fake_tree(tmp_path))
    monkeypatch.setattr(subprocess, "run", lambda *words, **_: pytest.fail(f"ran {words}"))
    assert "quiet fstrim.timer" in tune(tmp_path, **EVERYTHING).changes
    assert "put back fstrim.timer" in restore(tmp_path).changes


def test_the_boot_script_tunes_again_past_a_knob_that_fails(tmp_path):
    root = fake_tree(tmp_path / "it's a $HOME")
    add_systemd(root)
    before = snapshot(root)
    tune(root, **EVERYTHING)
    applied = json.loads((root / "state/tuning.json").read_text())["applied"]
    fake_tree(root)
    shutil.rmtree(root / CPU / "smt")
    del applied[str(root / SMT)]
    subprocess.run(["/bin/sh", root / "state/tuning.sh"], check=True, capture_output=True)
    assert {path: value_of(path) for path in applied} == applied
    fake_tree(root)
    tune(root, **EVERYTHING)
    restore(root)
    assert snapshot(root) == before


@needs_systemd
def test_systemd_reads_the_units_and_their_states_come_back(tmp_path):
    root = fake_tree(tmp_path / '50% "of" it')
    add_systemd(root)
    (root / "usr/lib/systemd/system/man-db.timer").write_text(TIMER)

    def systemctl(*words):
        command = ["systemctl", f"--root={root}", *words]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    systemctl("enable", "apt-daily.timer", "logrotate.timer")
    systemctl("mask", "man-db.timer")
    timers = ["apt-daily.timer", "logrotate.timer", "fstrim.timer", "man-db.timer"]
    tune(root, **EVERYTHING)
    assert systemctl("is-enabled", boot.NAME) == ["enabled"]

    units = root / "etc/systemd/system"
    dump = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", "--generators=no", boot.NAME, "logrotate.timer"],
        env={**os.environ, "SYSTEMD_UNIT_PATH": str(units), "SYSTEMD_LOG_LEVEL": "debug"},
        capture_output=True,
        text=True,
    )
    assert not re.search(r"(pgbenchctl.conf|tuning.service):\d+:", dump.stderr)
    command = re.search(r"Command Line: (.*)", dump.stdout)[1]
    assert shlex.split(command) == ["/bin/sh", str(root / "state/tuning.sh")]
    condition = re.search(r"(ConditionPathExists): (\S+)", dump.stdout).expand(r"\1=\2")
    tried = subprocess.run(["systemd-analyze", "condition", condition], capture_output=True)
    assert b"Conditions failed" in tried.stderr

    restore(root)
    assert systemctl("is-enabled", *timers) == ["enabled", "enabled", "disabled", "masked"]
    assert "enabled" not in systemctl("is-enabled", boot.NAME)
    assert not list(units.glob("*.d"))
