"""Input that only the host can refuse. A role or the runner does so before any data is loaded."""

import pytest

from tests.end_to_end.commands import direct

pytestmark = pytest.mark.slow


@pytest.fixture
def refused(tmp_path):
    def run(*words):
        done = direct("sweep", *words, "--out=new/run", status=2, cwd=tmp_path)
        assert "loading" not in done.stderr
        assert not (tmp_path / "new").exists()
        return done.stderr[done.stderr.index("error: ") :]

    return run


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("17.10 17.99", ["unknown version 17.99", "17.9, 17.10"]),
        ("/usr", ["/usr is not an installed PostgreSQL"]),
        ("18.4 --work-dir $HOME", ["its $ for a variable"]),
        ("18.4 --work-dir /dev/null/x", ["/dev/null is not a directory"]),
        (
            "18.4 17.10 --config x10b --set shared_buffers=1GB",
            ["arm 17.10 rejects io_method = sync (preset x10b)"],
        ),
        (
            "18.4 --vary work_mem=4MB --vary work_mem=4mb",
            ["arm work_mem=4mb rejects", "Valid units"],
        ),
        (
            "18.4 --set shared_preload_libraries=absent",
            ['could not access file "absent"', "(--set)"],
        ),
        (
            "18.4 --set shared_preload_libraries=auto_explain --set auto_explain.log_format=x",
            ["rejects auto_explain.log_format = x"],
        ),
        ("18.4 --set wal_level=minimal", ["WAL streaming", "max_wal_senders"]),
        ("18.4 --set default_table_access_method=foo", ["default_table_access_method = foo"]),
        ("18.4 --clients 100", ["max_connections is 100"]),
        ("18.4 --set shared_buffers=7TB", ["too little memory", "shared_buffers = 7TB"]),
        ("18.4 --set huge_pages=on --set shared_buffers=7TB", ["too few huge pages"]),
        ("18.4 --rows 1000M --tables 1000", ["too little disk"]),
        ("18.4 --initdb-args=--locale=xx_XX", ['invalid locale name "xx_XX"']),
    ],
)
def test_refusals(refused, command, expected):
    message = refused(*command.split())
    assert all(text in message for text in expected), message


def test_a_rejected_setting_is_traced_to_its_line_and_arm(refused, tmp_path):
    (tmp_path / "my.conf").write_text("work_mem = 8MB\ninclude 'more.conf'\n")
    (tmp_path / "more.conf").write_text("# new in 18\n\nio_workers = 4\n")
    message = refused("18.4", "17.10", "--config=my.conf")
    assert "arm 17.10 rejects io_workers = 4 (more.conf, line 3)" in message


def test_a_work_dir_that_the_servers_cannot_reach(refused, tmp_path, as_root):
    assert "cannot reach" in refused("18.4", "--work-dir", tmp_path / "work")
