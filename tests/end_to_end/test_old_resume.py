"""A run that the first release began, and that Ctrl-C stopped, is finished by this one.

The archive has such a run of each engine, as that release wrote it, without logs and reports.
"""

import json
import shutil
from contextlib import contextmanager

import pytest

from tests.end_to_end.commands import TINY, codes, direct, samples_of, sweep
from tests.paths import DATA

pytestmark = pytest.mark.slow
ARCHIVE = DATA / "format-1-interrupted.tar.gz"
FIRST_PLAN, SECOND_PLAN = "hosts/localhost/plan-001", "hosts/localhost/plan-002"


def read(path):
    return json.loads(path.read_text())


@contextmanager
def edited(path):
    content = read(path)
    yield content
    path.write_text(json.dumps(content))


@pytest.fixture(scope="module")
def local_plan(tmp_path_factory):
    """Return the plan directory of a new run, which describes this machine and its server."""
    words = ("18.4", *TINY, "--rounds=1", "--tests=point-query")
    return sweep(tmp_path_factory.mktemp("local"), *words).path / FIRST_PLAN


def move_to_this_machine(old_plan, local_plan):
    """Replace the paths and the hardware, since a run resumes only on the host where it began."""
    host = read(local_plan / "plan.json")["host"]
    with edited(old_plan / "plan.json") as plan:
        plan["host"] |= {key: host[key] for key in ("user", "python", "work_dir", "servers")}
    with edited(old_plan / "facts.json") as facts:
        local = read(local_plan / "facts.json")
        facts |= {key: local[key] for key in facts}
    for path in old_plan.glob("arms/*.json"):
        with edited(path) as arm:
            local = read(local_plan / "arms/arm-01.json")
            arm |= {key: local[key] for key in ("binary_sha256", "huge_pages")}


@pytest.mark.usefixtures("sysbench")
@pytest.mark.parametrize("engine", ["native", "pgbench", "sysbench", "insert"])
def test_it_measures_the_missing_turns_with_the_same_work(tmp_path, local_plan, engine):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    run = tmp_path / engine
    move_to_this_machine(run / FIRST_PLAN, local_plan)
    before = samples_of(run)

    report = json.loads(direct("resume", run, "--format=json").stdout)

    assert (report["rounds"], report["provisional"]) == ([1, 2, 3], False)
    assert "resumed" in codes(report)
    assert not {"test-failed", "data-differs"} & codes(report).keys()
    after = samples_of(run)
    assert len(after) > len(before)
    assert all(sample in after for sample in before)
    keys = [(s["round"], s["arm"], s["test"], s["clients"], s["statement"]) for s in after]
    assert len(set(keys)) == len(keys)
    assert not any(sample["invalid"] for sample in after if not sample["statement"])
    old, new = (read(run / plan / "schedule.json") for plan in (FIRST_PLAN, SECOND_PLAN))
    for key in ("reads", "writes", "quotas", "table_checksums"):
        assert new[key] == old[key]
