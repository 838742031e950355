"""The bench_tuning role's Python, always on a fake tree."""

import errno
import itertools
import json
import os
import re
import shutil
import subprocess

import pytest

from plugins.module_utils.bench_common.errors import RefusedError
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
from plugins.module_utils.bench_tuning.knobs import Knobs
from plugins.module_utils.bench_tuning.places import Places, locate
from plugins.module_utils.bench_tuning.record import Record
from plugins.module_utils.bench_tuning.units import plan_units
from plugins.module_utils.bench_tuning.wishes import read_wishes
from plugins.modules.bench_host_locate import unprovisioned
from tests.fake_sys import CORES, THREADS, fake_tree, snapshot, value_of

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


class Host:
    """A fake tree, and what plain files cannot do: the answers of a kernel."""

    def __init__(self, root, monkeypatch):
        self.root = fake_tree(root, "amd-pstate-epp")
        self.record = root / "state/tuning.json"
        self.refusing = set()
        self.most_pages = 10**9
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

    def __getitem__(self, knob):
        return value_of(self.root / knob)

    def __setitem__(self, knob, value):
        (self.root / knob).write_text(f"{value}\n")

    def with_systemd(self):
        (self.root / "run/systemd/system").mkdir(parents=True)

    def state(self):
        return snapshot(self.root)

    def tune(self, **variables):
        return tune(self.root, **variables)

    def restore(self, check=False):
        return restore(self.root, check)

    def applied(self):
        return json.loads(self.record.read_text())["applied"]


def places_of(root):
    return locate(str(root), str(root / "state"))


def tune(root, check=False, **variables):
    knobs = Knobs(places_of(root), read_wishes(variables, places_of(root)), pretend=check)
    knobs.converge()
    return knobs


def restore(root, check=False):
    return tune(root, check)


@pytest.fixture
def host(tmp_path, monkeypatch):
    # Thousands of them would make up most of the time.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Host(tmp_path / "host", monkeypatch)


def test_defaults_change_nothing(host):
    before = host.state()
    run = host.tune(**dict.fromkeys(KNOBS), quiet_timers=False)
    assert (run.changes, run.notices) == ([], [])
    assert not host.restore().changes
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
        def step(*arguments, **options):
            steps_left[0] -= 1
            if steps_left[0] == 0:
                raise KeyboardInterrupt
            return method(*arguments, **options)

        return step

    steps = {Kernel: ["write"], Record: ["save"]}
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
    assert count > 10


def test_a_host_without_knobs_gets_notices(tmp_path):
    run = tune(tmp_path, **EVERYTHING)
    assert sum("no such setting" in notice for notice in run.notices) == len(KNOBS)
    assert "systemd is not running" in run.notices[-1]
    assert json.loads((tmp_path / "state/tuning.json").read_text())["unmet"] == run.notices
    restore(tmp_path)
    assert not snapshot(tmp_path)


def test_amd_pstate_without_a_boost_switch_gets_its_remedy(host):
    for switch in host.root.rglob("boost"):
        switch.unlink()
    assert "only from Linux 6.11" in host.tune(turbo=False).notices[0]


def test_a_sweep_learns_of_wishes_that_were_never_provisioned(host):
    places = places_of(host.root)
    assert "bench_tuning_turbo: off" in unprovisioned({"turbo": False}, places)[0]
    host.tune(turbo="off")
    assert not unprovisioned({"turbo": False, "smt": None}, places)
    assert "bench_tuning_turbo: on" in unprovisioned({"turbo": True}, places)[0]
    assert "cannot be 'maybe'" in unprovisioned({"turbo": "maybe"}, places)[0]


def test_the_record_of_the_first_release_is_restored(host):
    host[SWAPPINESS] = 1
    host.record.parent.mkdir()
    tables = {"earlier": {SWAPPINESS: "60"}, "timers": {"fstrim.timer": True}}
    empty = {"applied": {}, "declined": {}}
    host.record.write_text(json.dumps({"format": 1, "root": str(host.root), **tables, **empty}))
    assert not unprovisioned({"swappiness": 1}, places_of(host.root))
    host.restore()
    assert host[SWAPPINESS] == "60"
    assert plan_units(places_of(host.root), [], pretend=False).to_release == ["fstrim.timer"]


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
    assert locate(str(tmp_path), "/etc/pgbenchctl") == Places(tmp_path, tmp_path / "etc/pgbenchctl")


def test_a_root_that_is_not_a_directory_is_refused(tmp_path):
    for root in ("", "relative", str(tmp_path / "missing")):
        with pytest.raises(RefusedError, match="bench_tuning_root"):
            locate(root, str(tmp_path))


@pytest.mark.parametrize("folder", ["sys", "proc"])
def test_a_link_out_of_the_root_is_not_followed(tmp_path, folder):
    root, other = fake_tree(tmp_path / "root"), fake_tree(tmp_path / "other")
    shutil.rmtree(root / folder)
    (root / folder).symlink_to(other / folder)
    before = snapshot(other)
    with pytest.raises(RefusedError, match="leads out"):
        tune(root, **EVERYTHING)
    assert snapshot(other) == before


def test_another_root_starts_no_program(host, monkeypatch):
    host.with_systemd()
    (host.root / "run/systemd/system/fstrim.timer").touch()
    monkeypatch.setattr(subprocess, "run", lambda *words, **_: pytest.fail(f"ran {words}"))
    work = plan_units(places_of(host.root), ["fstrim.timer", "absent.timer"], pretend=False)
    assert (work.to_quiet, work.to_stop) == (["fstrim.timer"], [])
