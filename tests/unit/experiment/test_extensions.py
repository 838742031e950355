"""The arms that --extension makes, and the tests that `--tests affected` keeps."""

import tarfile

import pytest

from pgbenchctl.experiment.reach import only_affected
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.reach import Reach, ReachedFunction
from tests.experiments import experiment, stored_and_read
from tests.extensions import write_extension, write_versions
from tests.miniature import needs_build_tools


def names(*words):
    return [arm.name for arm in experiment("18.4", *words).arms]


@pytest.fixture
def flag(tmp_path):
    return f"--extension={write_extension(tmp_path / 'spinner')}"


def test_a_lone_extension_is_set_against_none_unless_the_sql_creates_it(tmp_path, flag):
    assert names(flag) == ["18.4", "spinner"]
    (tmp_path / "s.yml").write_text("setup: t.sql\ntests: {spin: SELECT spin()}")
    (tmp_path / "t.sql").write_text('create extension if not exists "spinner";')
    assert names("17.10", flag, f"--suite={tmp_path}/s.yml") == ["18.4", "17.10"]


@needs_build_tools
def test_several_versions_are_the_arms_and_are_stored(tmp_path):
    flags = write_versions(tmp_path / "spinner", 1, 2)
    assert names("--extension=none", *flags) == ["18.4", "spinner@HEAD", "spinner"]
    first = experiment("18.4", *flags)
    again = stored_and_read(first, tmp_path / "run")
    old, new = (arm.extension.sha256 for arm in first.arms)
    assert old != new
    assert [arm.extension.sha256 for arm in again.arms] == [old, new]


def test_products_and_packing_do_not_change_an_extension(tmp_path, flag):
    clean = experiment("18.4", flag).arms[1].extension
    (tmp_path / "spinner/spinner.o").write_text("stale")
    with tarfile.open(tmp_path / "spinner-1.0.tar.gz", "w:gz") as tar:
        tar.add(tmp_path / "spinner", "spinner-1.0")
    for path in ("spinner", "spinner-1.0.tar.gz"):
        assert experiment("18.4", f"--extension={tmp_path / path}").arms[1].extension == clean


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("missing", "there is no extension at"),
        (".", "has no Makefile"),
        ("spinner/spinner.c", "is not a tar file"),
        ("spinner@v1", "is in no git repository"),
    ],
)
def test_a_bad_extension_is_refused(tmp_path, flag, path, problem):
    (tmp_path / "notes").write_text("")
    with pytest.raises(InputError, match=problem):
        experiment("18.4", f"--extension={tmp_path / path}")


@pytest.mark.parametrize("engine", ["native", "sysbench"])
def test_affected_keeps_the_tests_that_reach_and_three_controls(flag, engine):
    whole = experiment("18.4", flag, "--tests=affected", f"--engine={engine}")
    assert len(whole.suite.tests) == 32
    reach = Reach("spinner", "18.4", [ReachedFunction("spin", "spinner.c", ["insert", "scan"])])
    kept = [test.name for test in only_affected(whole, [reach]).suite.tests]
    assert len(kept) == 5
    assert {"insert", "scan"} < set(kept)
    unknown = Reach("spinner", "18.4", unknown="it does not compile")
    assert only_affected(whole, [unknown]).suite == whole.suite


def test_affected_needs_a_change_unless_a_test_has_that_name(tmp_path):
    with pytest.raises(InputError, match="needs the reach of a patch"):
        experiment("17.10", "18.4", "--tests=affected")
    (tmp_path / "s.yml").write_text("tests: {affected: SELECT 1, other: SELECT 2}")
    found = experiment("18.4", f"--suite={tmp_path}/s.yml", "--tests=affected")
    assert [test.name for test in found.suite.tests] == ["affected"]
