"""These tests cover colour, completion, --quiet, and values as people write them."""

import io
import re
import subprocess
from contextlib import redirect_stderr, redirect_stdout

import pytest

from pgbenchctl.cli import main
from pgbenchctl.model.errors import InputError
from tests.experiments import experiment, from_yaml
from tests.saved_output import pgbench, write

_STYLE = re.compile(r"\x1b\[[\d;]*m")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(*words, stream=Terminal):
    with redirect_stdout(stream()) as output, redirect_stderr(stream()) as errors:
        main(list(map(str, words)))
    return output.getvalue(), errors.getvalue()


@pytest.fixture
def comparison(tmp_path, monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    rates = {"old": (1000, 1001, 1002), "new": (800, 801, 802)}
    write(tmp_path, {name: "".join(map(pgbench, own)) for name, own in rates.items()})
    return "compare", tmp_path / "old", tmp_path / "new"


def test_a_terminal_gets_the_same_text_in_colour(comparison):
    coloured, plain = printed(*comparison)[0], printed(*comparison, stream=io.StringIO)[0]
    assert "\x1b[1;31mSlower:\x1b[0m" in coloured and "\x1b[1;31mslower" in coloured
    assert _STYLE.sub("", coloured) == plain
    assert printed("report", "nowhere")[1].startswith("\x1b[1;31merror:")
    assert "\x1b" not in printed(*comparison, "--format=markdown")[0]


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_colour_can_be_turned_off(comparison, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert "\x1b" not in "".join([*printed(*comparison), *printed("report", "nowhere")])


def test_quiet_keeps_warnings_and_errors(comparison):
    assert "warning:" in printed(*comparison, "--format=csv", "--quiet")[1]
    assert "error:" in printed("report", "nowhere", "-q")[1]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sw", ["sweep"]),
        ("sweep 18.4 --fail", ["--fail-below"]),
        ("sweep --schedule s", ["serial", "steady"]),
        ("sweep --suite c", ["core"]),
        ("sweep --script mi", ["mine.sql"]),
        ("report latest --format m", ["markdown"]),
        ("explain latest scan --format m", []),
    ],
)
def test_bash_completes_commands_flags_names_and_files(tmp_path, line, expected):
    (tmp_path / "mine.sql").touch()
    script = printed("completion", "bash")[0]
    script += f"""COMP_WORDS=(pgbenchctl {line}); COMP_CWORD={len(line.split())}
        $(complete -p pgbenchctl | sed -E 's/.*-F (\\S+).*/\\1/'); echo "${{COMPREPLY[@]}}" """
    assert (
        subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True).split() == expected
    )


@pytest.mark.parametrize(
    ("words", "key", "expected"),
    [
        ("--clients 1,4", "clients", [1, 4]),
        ("--clients 16,128 --clients 2", "clients", [16, 128, 2]),
        ("--clients 1,000", "clients", [1000]),
        ("--suite pgbench --rate 100,500", "rate", [100_500]),
        ("--suite pgbench --rate 500,1k", "rate", [500, 1000]),
        ("--seconds 10s", "seconds", 10),
        ("--seconds 500ms", "seconds", 0.5),
        ("--write-seconds 2m", "write_seconds", 120),
        ("--seconds 1e-1", "seconds", 0.1),
        ("--fail-below 5%", "fail_below", 0.95),
        ("--fail-below 0.9", "fail_below", 0.9),
    ],
)
def test_values_as_people_write_them(words, key, expected):
    assert getattr(experiment("18.4", *words.split()).options, key) == expected


def test_a_file_takes_them_too(tmp_path):
    text = "servers: [18.4]\nclients: 1,4\nseconds: 10s\nfail_below: 5%\n"
    options = from_yaml(tmp_path, text).options
    assert (options.clients, options.seconds, options.fail_below) == ([1, 4], 10, 0.95)


def test_a_count_that_may_be_two_keeps_its_meaning_with_a_warning():
    planned = experiment("18.4", "--clients", "1,128")
    assert planned.options.clients == [1128]
    assert "repeat --clients" in planned.warnings[0].message


@pytest.mark.parametrize(
    "words", ["--fail-below 95%", "--fail-below 5", "--clients 1,", "--seconds 10x", "--seconds 0s"]
)
def test_a_doubtful_value_is_refused(words):
    with pytest.raises(InputError, match=words.split()[0]):
        experiment("18.4", *words.split())
