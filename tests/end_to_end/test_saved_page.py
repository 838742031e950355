"""Someone who has only the page can repeat its run."""

import io
import json
import shlex
import shutil
import zipfile

import pytest

from tests.browser import chromium, opened, saved
from tests.end_to_end.commands import TINY, direct

pytestmark = pytest.mark.slow

FILES = {
    "old.conf": "work_mem = 1MB\nrandom_page_cost = 4\nshared_buffers = 16MB\n",
    "new.conf": "work_mem = 2MB\nrandom_page_cost = 4\nshared_buffers = 16MB\n",
    "tables.sql": "CREATE TABLE t AS SELECT g AS id FROM generate_series(1, :size) g;\n",
    "read.sql": "-- café\nSELECT sum(id) FROM t WHERE id <= :size;\n",
}


def test_a_run_is_repeated_from_only_the_files_saved_from_its_page(tmp_path):
    author, reader = tmp_path / "author", tmp_path / "reader"
    author.mkdir()
    for name, text in FILES.items():
        (author / name).write_text(text)
    words = "18.4 --config old.conf --config new.conf --setup tables.sql --script read.sql"
    words += " --define size=300 --define api_key=hunter2"
    words += " --clients 1,2 --seconds 50ms --rounds 1 --out run --quiet"
    done = direct("sweep", *TINY, *words.split(), cwd=author)
    assert not done.stderr
    # The mail stands alone too. Of the settings, it has only those that are not the defaults.
    mail = " ".join(done.stdout.replace("\\\n", "").split())
    assert "Command: pgbenchctl sweep 18.4 " in mail and "--config old.conf --config new" in mail
    assert "hunter2" not in mail
    assert ":size=300" in mail and "work_mem=2MB" in mail
    assert "shared_buffers=" in mail and "random_page_cost" not in mail
    assert FILES["read.sql"] in done.stdout and FILES["tables.sql"] in done.stdout

    first = json.loads((author / "run/report.json").read_text())
    direct("report", "run", "--base=2", "--margin=5%", "-o", tmp_path / "page.html", cwd=author)
    shutil.rmtree(author)
    with chromium() as browser, opened(browser, tmp_path / "page.html", 1280) as page:
        _, archive = saved(page, page.get_by_text("Save experiment.zip"))
        command = page.locator("pre.command", has_text="-f experiment").inner_text()
        assert page.locator(".warning", has_text="does not hold").count() == 0
    zipfile.ZipFile(io.BytesIO(archive)).extractall(reader)
    again = json.loads(direct(*shlex.split(command)[1:], "--format=json", cwd=reader).stdout)

    assert again["options"] == first["options"] | {"base": "2", "margin": 0.05}
    for key in ("name", "requested"):
        assert [arm[key] for arm in again["arms"]] == [arm[key] for arm in first["arms"]]
    assert [test["name"] for test in again["tests"]] == [test["name"] for test in first["tests"]]
    assert again["tests"][0]["results"][0]["base"] == "new.conf"
