"""Each arm's settings reach its data and its libraries, and a hang ends at the budget."""

import re

import pytest

from tests.end_to_end.commands import LEAN, direct_in_background, samples_of, sweep

pytestmark = pytest.mark.slow

SETUP = """
CREATE EXTENSION pg_trgm;
CREATE TABLE loaded AS SELECT to_tsvector('running') AS words, current_setting('fsync') AS fsync,
                              current_setting('app.tenant') AS tenant;
"""
# This divides by zero on an arm whose data was loaded under other settings than its own.
SCRIPT = """
SELECT 1 / count(*) FROM loaded WHERE words @@ plainto_tsquery('running')
    AND fsync = current_setting('fsync') AND tenant = current_setting('app.tenant');
"""
COMMON = "pg_trgm.similarity_threshold = 0.5\npg_trgm.misspelt = 1\n"
CONFIGS = {
    "a": "default_text_search_config = simple\nfsync = off\napp.tenant = 1\napp.mode = SECRET1",
    "b": "default_text_search_config = english\nfsync = on\napp.tenant = 2\napp.mode = SECRET2",
}


def test_each_arm_loads_its_data_under_its_own_settings(tmp_path):
    files = {"s.sql": SETUP, "q.sql": SCRIPT} | {n: COMMON + text for n, text in CONFIGS.items()}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = [f"--setup={tmp_path}/s.sql", f"--script={tmp_path}/q.sql", "--transactions=3"]
    flags += [f"--config={tmp_path / name}" for name in CONFIGS]
    run = sweep(tmp_path, "18.4", *flags, "--rounds=1", *LEAN)

    assert not any(sample.get("invalid") for sample in run.samples)
    for arm, tenant in zip(run.report["arms"], "12", strict=True):
        assert arm["unused_settings"] == ["pg_trgm.misspelt"]
        assert arm["settings"]["pg_trgm.similarity_threshold"] == "0.5"
        assert arm["settings"]["app.tenant"] == tenant
    messages = [w["message"] for w in run.report["warnings"] if w["code"] == "not-exercised"]
    assert any("differ in app.mode, which the servers did not get" in text for text in messages)
    assert not any(b"SECRET" in path.read_bytes() for path in run.path.rglob("*") if path.is_file())


def test_a_hung_script_is_named_and_ends_at_the_budget_with_its_rounds_kept(tmp_path, open_path):
    signal = open_path / "hang"
    signal.touch()
    (tmp_path / "q.sql").write_text(f"SELECT pg_sleep(size) FROM pg_stat_file('{signal}');")
    flags = (f"--script={tmp_path}/q.sql", "--transactions=2", "--budget=30s", *LEAN)
    with direct_in_background("sweep", "18.4", *flags, "--out", tmp_path / "run") as process:
        next(line for line in process.stderr if re.search(r"round (?!1 )\d+ of", line))
        signal.write_bytes(bytes(10_000))
        said = process.stderr.read()
        assert process.wait() == 3
    where = r"s on arm 18.4, in: SELECT pg_sleep"
    assert re.search(rf"the script q.sql has run for \d+ {where}", said)
    assert re.search(rf"error: the --budget is spent, .* q.sql has hung for \d+ {where}", said)
    assert samples_of(tmp_path / "run")
