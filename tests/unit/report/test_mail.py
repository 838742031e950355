"""A mail needs no manual, and says each thing once."""

import re
import shlex
import subprocess
import tarfile

import pytest

from pgbenchctl.cli import main
from pgbenchctl.report.document import Command, Document
from pgbenchctl.report.formats import text
from tests.paths import DATA
from tests.rendering import render
from tests.synthetic import arm, report_of, steady, warnings_of


@pytest.fixture
def mail_of(tmp_path, capsys):
    def report(name, scripts=()):
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        for file, content in dict(scripts).items():
            (tmp_path / "run/scripts" / file).write_text(content)
        main(["report", str(tmp_path / "run"), "--hardware"])
        printed = capsys.readouterr()
        assert not printed.err
        return printed.out

    return report


@pytest.mark.parametrize("kind", ["", "-budget", "-hosts", "-insert", "-script", "-sysbench"])
def test_its_words_need_no_manual(mail_of, kind):
    mail = mail_of(f"format-1{kind}")
    assert re.findall(r"(?i)\barms?\b|relink|foreground|neutralis", mail) == []


def test_it_has_short_scripts_but_none_that_is_long_or_may_hold_a_secret(mail_of):
    scripts = {
        "short.sql": "SELECT\t1; -- \x1b[2J\n",
        "long.sql": "SELECT 2;\n" * 41,
        "role.sql": "CREATE ROLE app PASSWORD 'hunter2';\n",
    }
    mail = mail_of("format-1-script", scripts)
    assert "\nSELECT  1; -- ?[2J\n" in mail
    assert "SELECT 2" not in mail and "hunter2" not in mail
    assert re.search(r"too private.*role\.sql.*long\.sql", " ".join(mail.split()))


def test_a_warning_about_several_servers_is_said_once():
    arms = [arm("A", {"jit": "off"}), arm("B", {"jit": "on"}), arm("C", {"jit": "on"})]
    report = report_of({"t": [steady(1)] * 3}, arms=arms)
    mail = " ".join(render(report, "text").split())
    assert [warning.code for warning in report.warnings].count("not-exercised") == 2
    assert mail.count("no query was compiled") == 1 and "The same holds for C." in mail
    # The servers' own lines have their settings.
    assert "settings-differ" in warnings_of(report) and "Settings differ" not in mail
    assert "C: PostgreSQL 18.4; jit=on" in mail


@pytest.mark.parametrize(("ratio", "is_said"), [(1, False), (0.9, True)])
def test_code_layout_is_mentioned_only_if_something_changed(ratio, is_said):
    arms = [arm(name, binary_sha256=name) for name in "AB"]
    report = report_of({"t": [steady(1), steady(ratio)]}, arms=arms)
    assert "code-layout" in warnings_of(report)
    assert ("different binaries:" in render(report, "text")) == is_said


def test_a_shell_reads_a_wrapped_command_as_it_was_meant():
    words = ["printf", r"%s\n", "--tests", "it's $HOME", *shlex.split("--clients 4 " * 9), "x" * 80]
    lines = text.render(Document("", {"": [Command(words)]}))
    assert lines.count("\\\n") > 1
    assert subprocess.check_output(["sh", "-c", lines], text=True).splitlines() == words[2:]
