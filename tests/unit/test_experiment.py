from pathlib import Path

import pytest

from tests.experiments import experiment, from_yaml, plan_of, stored_and_read

PRODUCTION = Path(__file__).parents[1] / "data/production.conf"


def settings(arm):
    return {name: setting.value for name, setting in arm.settings.items()}


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("17.10 18.4", ["17.10", "18.4"]),
        ("18.4 --rows 100 18.4", ["18.4", "18.4#2"]),
        ("18.4 --config a1 --config A2", ["a1", "a2"]),
        ("17 18 --config a1 --config a2", ["17 a1", "17 a2", "18 a1", "18 a2"]),
        (
            "18 --vary a=1 --vary b=1 --vary A=2 --vary b=2",
            ["a=1 b=1", "a=1 b=2", "a=2 b=1", "a=2 b=2"],
        ),
    ],
)
def test_arms_multiply_and_are_named_by_what_differs(command, names):
    assert [arm.name for arm in experiment(*command.split()).arms] == names


def test_file_then_set_then_vary():
    words = ["--set=work_mem=1MB", "--set=shared_buffers='2GB'", "--vary=work_mem=3MB"]
    (arm,) = experiment("18", f"--config={PRODUCTION}", *words).arms
    assert settings(arm).items() >= {"work_mem": "3MB", "shared_buffers": "2GB"}.items()
    assert [
        arm.settings[n].origin for n in ("work_mem", "shared_buffers", "statement_timeout")
    ] == [
        "--vary",
        "--set",
        f"{PRODUCTION}, line 29",
    ]


def test_yaml_scalars_stay_as_written(tmp_path):
    text = (
        "servers: [17.10, 18.0]\nset: {jit: off, a: 0777, b: 1:30, c: }\nvary: {fsync: [on, no]}\n"
    )
    found = from_yaml(tmp_path, text + "Primary-Key: off\nrows: 1,000\nseed:\n")
    assert [str(arm.server) for arm in found.arms] == ["17.10", "17.10", "18.0", "18.0"]
    assert settings(found.arms[1]) == {
        "jit": "off",
        "a": "0777",
        "b": "1:30",
        "c": "",
        "fsync": "no",
    }
    assert (found.options.primary_key, found.options.rows) == (False, 1000)


def test_flags_override_a_file_and_paths_are_relative_to_it(tmp_path):
    (tmp_path / "my.conf").write_text("work_mem = 7MB")
    text = """
        arms:
          - &first {name: old, server: 17.10, config: my.conf}
          - {<<: *first, name: new, server: 18.4, set: {io_method: sync}}
        set: [jit=off, fsync=off]
        rows: 50M
        write_seconds: 900
        clients: [1, 8]
    """
    found = from_yaml(tmp_path, text, "--profile=smoke", "--set=jit=on", "--clients=2")
    assert settings(found.arms[1]) == {
        "work_mem": "7MB",
        "jit": "on",
        "fsync": "off",
        "io_method": "sync",
    }
    assert found.arms[1].settings["fsync"].origin.endswith("e.yml, line 5")
    options = found.options
    assert (options.rows, options.clients, options.write_seconds < 1) == (20_000, [2], True)


@pytest.mark.parametrize(
    ("words", "count"),
    [
        (["--tests=write", "--tests=SCAN"], 11),
        (["--tests=*-si"], 4),
        (["--tests=read-only"], 3),
        (["--tests=read-only_range=10"], 1),
        (["--suite=sysbench42", "--tests=point-query"], 1),
        (["--suite=sysbench42", "--tests=*.pre*"], 15),
    ],
)
def test_choosing_tests(words, count):
    assert len(experiment("18", *words).suite.tests) == count


def test_the_stored_experiment_gives_the_same_plan(tmp_path):
    words = [
        "18.4",
        "18.4",
        f"--config={PRODUCTION}",
        "--config=a2",
        "--vary=jit=on",
        "--vary=jit=off",
    ]
    words += [
        "--set=a.b=17.10",
        "--no-prepared",
        "--tests=write",
        "--initdb-args",
        "--locale='a b'",
    ]
    first = experiment(*words)
    again = stored_and_read(first, tmp_path)
    assert plan_of(again) == plan_of(first)
    assert [(a.config_label, settings(a)) for a in again.arms] == [
        (a.config_label, settings(a)) for a in first.arms
    ]


def test_the_stored_experiment_pins_a_major_version(tmp_path):
    (arm,) = stored_and_read(experiment("18"), tmp_path).arms
    assert str(arm.server) == "18.4"
