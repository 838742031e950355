"""--each-setting, --schedule steady and --rate are checked before anything runs."""

import pytest

from pgbenchctl.model.errors import InputError
from tests.experiments import experiment, from_yaml, stored_and_read


def test_each_setting_adds_the_differing_ones_and_a_repeat_finds_the_same(tmp_path):
    (tmp_path / "a.conf").write_text("work_mem = 4MB\njit = off\nfsync = off\n")
    (tmp_path / "b.conf").write_text("work_mem = 8MB\njit = off\n")
    configs = (f"--config={tmp_path}/{name}.conf" for name in "ab")
    first = experiment("18.4", *configs, "--each-setting")
    names = ["a.conf", "b.conf", "fsync=default", "work_mem=8MB"]
    assert [arm.name for arm in first.arms] == names
    assert [arm.name for arm in stored_and_read(first, tmp_path / "run").arms] == names


def test_each_setting_sees_into_presets():
    arms = experiment("18.4", "--config=a1", "--config=a2", "--each-setting").arms
    assert [arm.alone.setting for arm in arms[2:]] == ["backend_flush_after", "wal_compression"]


@pytest.mark.parametrize(("base", "whole"), [("1", "a2"), ("2", "a1"), ("a2", "a1")])
def test_each_setting_starts_from_the_chosen_base(base, whole):
    arms = experiment("18.4", "--config=a1", "--config=a2", "--each-setting", "--base", base).arms
    assert whole not in {arm.config.label for arm in arms[2:]}


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("18.4 --each-setting", "needs two arms"),
        ("17.10 18.4 --each-setting", "differ in more than their configs"),
        ("18.4 --config=a1 --config=a2 --each-setting --base=3", "no arm is named 3"),
        ("18.4 --schedule=steady --engine=sysbench", "as long as its protocol says"),
        ("18.4 --schedule=steady --transactions=5", "--transactions does not go with"),
        ("18.4 --suite=pgbench --rate=5 --schedule=interleaved", "cannot be paused"),
        ("18.4 --suite=pgbench --rate=5 --precision=1%", "--precision does not go with"),
        ("18.4 --rate=5", "--rate"),
    ],
)
def test_what_cannot_work_is_refused(words, problem):
    with pytest.raises(InputError, match=problem):
        experiment(*words.split())


@pytest.mark.parametrize(("own", "is_told"), [(", config: a1", True), (", name: old", False)])
def test_servers_that_drop_the_configs_of_a_file_say_so(tmp_path, own, is_told):
    found = from_yaml(
        tmp_path, f"arms: [{{server: 17.10{own}}}, {{server: 18.4}}]", "16.14", "18.4"
    )
    assert any("drop those arms' own config" in own.message for own in found.warnings) == is_told


def test_a_minimal_wal_level_keeps_its_senders(tmp_path):
    (tmp_path / "a.conf").write_text("jit = on\n")
    (tmp_path / "b.conf").write_text("jit = off\nwal_level = minimal\nmax_wal_senders = 0\n")
    configs = (f"--config={tmp_path}/{name}.conf" for name in "ab")
    arms = experiment("18.4", *configs, "--each-setting").arms[2:]
    found = {arm.alone.setting: arm.alone.along for arm in arms}
    assert found == {"jit": (), "wal_level": ("max_wal_senders",)}
