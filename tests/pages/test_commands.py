import html
import json
import subprocess
import sys
import zipfile

import pytest

from pgbenchctl.cli import main, requests
from pgbenchctl.control import conclusion
from pgbenchctl.report.formats import page


@pytest.mark.parametrize("name", ["format-1", "format-1-script", "format-1-hosts"])
def test_every_released_run_gives_a_page_that_can_repeat_it(stored_run, tmp_path, name):
    run, output = stored_run(name), tmp_path / "page.HTML"
    assert main(["report", str(run), "-o", str(output)]) == 0
    text = html.unescape(output.read_text())
    for file in (run / "experiment.yml", *run.glob("patches/*"), *run.glob("scripts/*")):
        assert file.read_text() in text
    assert main(["compare", str(run.parent), "-o", str(tmp_path / "book.xlsx")]) == 0
    assert "xl/charts/chart1.xml" in zipfile.ZipFile(tmp_path / "book.xlsx").namelist()


def test_a_comparison_prints_a_page_with_its_inputs(stored_run, capsys):
    paths = [str(stored_run()), str(stored_run("format-1-hosts"))]
    assert main(["compare", *paths, "--format", "html"]) == 0
    text = capsys.readouterr().out
    assert f"pgbenchctl compare {' '.join(paths)}" in text
    assert "(unpaired)" in text


def test_a_link_in_a_run_brings_no_outside_file_into_the_page(stored_run, tmp_path, capsys):
    run = stored_run("format-1-script")
    (tmp_path / "outside").write_text("not for posting")
    (run / "scripts" / "link.sql").symlink_to(tmp_path / "outside")
    assert main(["report", str(run), "--format", "html"]) == 0
    assert "not for posting" not in capsys.readouterr().out


def test_a_format_that_is_given_beats_the_name_of_the_file(stored_run, tmp_path):
    output = tmp_path / "odd.html"
    assert main(["report", str(stored_run()), "--format", "json", "-o", str(output)]) == 0
    assert json.loads(output.read_text())["format"] == 1


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("report RUN --format xlsx", "add -o FILE.xlsx"),
        ("compare RUN --format xlsx", "add -o FILE.xlsx"),
        ("report RUN -o RUN/absent/book.xlsx", "cannot write"),
        ("sweep 18.4 --format html --dry-run", "RUN/report.html"),
        ("resume RUN --format xlsx", "pgbenchctl report RUN -o FILE.xlsx"),
        ("status RUN --report --format html", "RUN/report.html"),
    ],
)
def test_refusals(stored_run, capsys, words, hint):
    run = str(stored_run())
    assert main([word.replace("RUN", run) for word in words.split()]) == 2
    printed = capsys.readouterr()
    assert hint in printed.err
    assert not printed.out


def test_a_run_ends_with_its_page(stored_run, capsys):
    run = stored_run("format-1-hosts")
    assert conclusion.conclude(*requests.open_run({"run": str(run)}), {}) == 0
    last = capsys.readouterr().err.splitlines()[-2:]
    assert last == [f"Report with charts: {run}/report.html", f"Run directory: {run}"]
    assert "<svg" in (run / "report.html").read_text()


def test_a_fault_in_the_page_loses_nothing_else(stored_run, capsys, monkeypatch):
    run = stored_run("format-1-hosts")
    (run / "report.html").write_text("of fewer rounds")
    monkeypatch.setattr(page, "render", lambda *_: 1 / 0)
    assert conclusion.conclude(*requests.open_run({"run": str(run)}), {}) == 0
    printed = capsys.readouterr()
    assert printed.out == (run / "report.txt").read_text()
    assert "report.html was not written" in printed.err
    assert not (run / "report.html").exists()


def test_other_formats_do_not_import_what_only_these_need():
    code = "import sys, pgbenchctl.report; print({'jinja2', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
