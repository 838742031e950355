from argparse import ArgumentParser
from dataclasses import dataclass

import pytest

from pgbenchctl.cli.flags import add_options
from pgbenchctl.experiment import record
from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import Section, count, declared, option
from pgbenchctl.parsing.validation import parse_flags
from tests.experiments import experiment, from_yaml, plan_of, stored_and_read
from tests.paths import DATA

PRODUCTION = DATA / "production.conf"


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


def test_one_declaration_gives_an_option_its_flag_help_and_checks():
    @dataclass(frozen=True, kw_only=True)
    class WithNaps(SweepOptions):
        nap_count: int = option(1, count(most=2000), Section.METHOD, "how often to nap")

    parser = ArgumentParser()
    add_options(parser, WithNaps)
    assert "how often to nap" in parser.format_help()
    given = parser.parse_args(["--nap-count=2k"])
    assert parse_flags(WithNaps, {"nap_count": given.nap_count}).nap_count == 2000
    with pytest.raises(InputError, match="--nap-count: cannot use '3k'"):
        parse_flags(WithNaps, {"nap_count": "3k"})


def test_options_yield_only_to_options_that_exist():
    options = declared(SweepOptions)
    assert {key for found in options.values() for key in found.yields_to} <= options.keys()


def test_the_plan_and_the_manifest_keep_the_keys_of_format_1():
    found = experiment("18")
    shared = {"engine", "schedule", "clients", "seed", "prepared", "relink", "sysbench", "rounds"}
    shared |= {"seconds", "write_seconds", "transactions", "slice_ms", "memory_limit"}
    shared |= {"precision", "budget"}
    stored = {"suite", "tests", "rows", "tables", "primary_key", "base", "within", "margin"}
    stored |= {"scale", "max_tries", "churn_rows", "rate"}
    planned = encode(plan_of(found).options).keys()
    assert planned >= shared | {"hosts", "calibration_rounds"}
    assert not planned & stored
    in_manifest = encode(record.manifest(found).options).keys()
    assert in_manifest >= shared | stored
    assert not in_manifest & {"set", "define", "user", "inventory"}


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("--suite=sysbench42 --scale=2", "leave it out, or use --script or --suite pgbench alone"),
        ("--engine=native --sysbench=x", "leave it out, or use --engine sysbench"),
        ("--engine=sysbench --schedule=interleaved", "leave it out, or use --engine native"),
        ("--engine=insert", "leave it out, or use --suite insert"),
        ("--suite=insert --sysbench=x", "leave it out"),
        ("--suite=insert --precision=1%", "leave it out, and give --rounds"),
    ],
)
def test_an_option_of_another_engine_is_refused_with_a_way_that_works(command, hint):
    with pytest.raises(InputError) as refusal:
        experiment("17", "18", *command.split())
    assert refusal.value.hint == hint
