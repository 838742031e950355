"""The core suite's files, as one suite."""

from collections import Counter
from pathlib import Path

import pytest

from pgbenchctl.model.errors import InputError
from pgbenchctl.suites import core
from pgbenchctl.suites.queries.suite_file import read_suite_file
from tests.experiments import experiment, stored_and_read

FILES = sorted(Path(core.__file__).parent.glob("*.yml"))


def test_every_test_of_every_file_is_in_its_group():
    counts = Counter(test.group for test in experiment("18.4", "--suite=core").suite.tests)
    assert counts == {path.stem: len(read_suite_file(path).tests) for path in FILES}
    assert (len(counts), counts.total() >= 150) == (14, True)


def test_a_group_loads_only_its_own_data_and_is_stored_by_name(tmp_path):
    first = experiment("18.4", "--suite=core", "--tests=partition")
    (snapshot,) = {test.snapshot for test in first.suite.tests}
    assert first.suite.variant(snapshot).label == "partitions.sql"
    assert stored_and_read(first, tmp_path).suite == first.suite
    assert [path.name for path in tmp_path.iterdir()] == ["experiment.yml"]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("config: {archive_command: ls}", "line 1: config: archive_command cannot be set"),
        ("connect: on, cache: cold", "times its connecting"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, keys, problem):
    (tmp_path / "s.yml").write_text(f"tests: {{t: {{sql: SELECT 1, {keys}}}}}")
    with pytest.raises(InputError, match=problem):
        experiment("18.4", f"--suite={tmp_path}/s.yml")
