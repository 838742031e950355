"""Options that contradict each other, YAML's merges, and files that are not worth reading."""

import os
from pathlib import Path

import pytest

from pgbenchctl.cli.arguments import parse
from pgbenchctl.experiment.configs.files import read_config
from pgbenchctl.model.errors import InputError
from pgbenchctl.textfile import read_text
from tests.experiments import experiment, from_yaml, stored_and_read


@pytest.mark.parametrize(
    ("flags", "message", "key", "value"),
    [
        ("--prepared --no-prepared", "--no-prepared counts", "prepared", False),
        ("--rounds 3 --rounds=5", "--rounds 5 counts", "rounds", 5),
        ("--transactions 4 --seconds 1", "--transactions counts", "transactions", 4),
        ("--scale 2 --rows 5k", "--scale counts", "rows", 200_000),
        ("--cpu 1 --clients 4", "--cpu is not used", "clients", [4]),
        ("--define a=1 --define a=2", "The last one counts: 2", "define", [("a", "1"), ("a", "2")]),
        ("--set JIT=on --set jit=off", "The last one counts: off", "set", [("jit", "off")]),
        ("--set jit=on --vary jit=off", "--vary counts for jit", "vary", [("jit", "off")]),
    ],
)
def test_a_conflict_gets_a_warning_that_says_what_counts(flags, message, key, value):
    found = experiment("18.4", "--suite=pgbench", *flags.split())
    (warning,) = found.warnings
    assert warning.code == "options-conflict" and message in warning.message
    assert getattr(found.options, key) == value


def test_overriding_a_file_and_repeating_a_run_are_no_conflicts(tmp_path):
    text = "servers: 18.4\nsuite: pgbench\nseconds: 1\nset: {jit: on}\n"
    flags = ("--transactions=5", "--vary=jit=off", "--scale=2", "--scale=2")
    first = from_yaml(tmp_path, text, *flags)
    assert not first.warnings and not stored_and_read(first, tmp_path / "run").warnings
    (warning,) = from_yaml(tmp_path, text + "transactions: 5").warnings
    assert "line 5: transactions counts" in warning.message


def test_other_commands_warn_of_a_repeated_flag_too(capsys):
    assert parse(["report", "run", "-o", "a", "-o", "b"])[1] == {"run": "run", "output": "b"}
    assert "--output b counts" in capsys.readouterr().err


def test_merge_lists_have_yamls_precedence(tmp_path):
    text = """arms:
      - &a {server: "18.4", name: one}
      - &b {server: "17.10", name: two, config: a1}
      - &c {name: three, <<: [*a, *b]}
      - {<<: [*b, *c], name: four}"""
    wanted = [("three", "18.4", "a1"), ("four", "17.10", "a1")]
    arms = from_yaml(tmp_path, text).arms
    assert [(arm.name, str(arm.server), arm.config.preset) for arm in arms[2:]] == wanted


def layers(template):
    aliases = (", ".join([f"*a{level}"] * 20) for level in range(12))
    lines = (f"a{n + 1}: &a{n + 1} {template % text}" for n, text in enumerate(aliases))
    return "\n".join(["a0: &a0 {}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (layers("[%s]"), "too large once its aliases"),
        (layers("{<<: [%s]}"), "too large once its aliases"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 300}]", "too large once its aliases"),
        ("a: &a {<<: *a}", "nested too deeply"),
        ("a: &a [x]\n? *a\n: 1", "a key should be one word"),
        ("<<: [x]", "takes a mapping"),
        (f"tests: [{'x,' * 20_000}]", "more than 15,000 values"),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=range(8),
)
def test_an_experiment_file_that_would_never_end_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_yaml(tmp_path, text)


def test_includes_that_fan_out_are_refused(tmp_path):
    for level in range(9):
        (tmp_path / f"c{level}").write_text(f"include 'c{level + 1}'\n" * 20)
    (tmp_path / "c9").write_text("jit = off\n")
    with pytest.raises(InputError, match="c0 is too large"):
        read_config(tmp_path / "c0")


def test_a_silent_named_pipe_is_refused_but_the_shells_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="nothing comes from it"):
        read_text(tmp_path / "pipe")
    reading, writing = os.pipe()
    os.write(writing, b"jit = off")
    os.close(writing)
    assert read_text(Path(f"/dev/fd/{reading}")) == "jit = off"
    os.close(reading)
