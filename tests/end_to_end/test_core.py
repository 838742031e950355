"""The core suite and a screening, on real servers."""

import json
import shutil

import pytest

from benchmarks.support import LEAN, Sweep
from tests.end_to_end.commands import codes, direct, sweep

pytestmark = pytest.mark.slow
NODES = """
    Aggregate, Append, Bitmap Heap Scan, Bitmap Index Scan, BitmapAnd, BitmapOr, CTE Scan,
    Function Scan, Gather, Gather Merge, Group, Hash, Hash Join, Incremental Sort, Index Only Scan,
    Index Scan, Limit, LockRows, Materialize, Memoize, Merge Append, Merge Join, ModifyTable,
    Nested Loop, ProjectSet, Recursive Union, Result, Sample Scan, Seq Scan, SetOp, Sort,
    Subquery Scan, Table Function Scan, Tid Range Scan, Tid Scan, Unique, Values Scan, WindowAgg,
    WorkTable Scan"""


def node_types(node):
    return {node["Node Type"]}.union(*map(node_types, node.get("Plans", [])))


def test_every_core_test_runs_with_the_plan_that_it_expects(tmp_path):
    words = ["--suite=core", "--profile=smoke", "--rounds=1", "--seconds=0.0001", *LEAN]
    run = sweep(tmp_path, "18.4", *words, "--set=fsync=off")
    assert all(test["results"][0]["value"] for test in run.report["tests"])
    assert not {"plan-unexpected", "rows-ran-out", "tables-empty"} & codes(run.report).keys()
    plans = (json.loads(file.read_bytes()) for file in run.path.glob("hosts/*/*/plans/*.json"))
    seen = set().union(*(node_types(plan["Plan"]) for plan in plans))
    assert {name.strip() for name in NODES.split(",")} <= seen


def test_a_screening_is_resumed_and_confirms_its_suspect(tmp_path):
    tests = {f"same-{number}": {"sql": "SELECT pg_sleep(0.003)"} for number in range(5)}
    tests["slowed"] = {"sql": "SELECT pg_sleep(current_setting('my.pause')::float)"}
    (tmp_path / "s.yml").write_text(json.dumps({"tests": tests}))
    words = ["--vary=my.pause=0.002", "--vary=my.pause=0.02", f"--suite={tmp_path}/s.yml", *LEAN]
    run = sweep(tmp_path, "18.4", *words, "--screen=3", "--rounds=3", "--seconds=0.01")
    suspects = {test["name"] for test in run.report["tests"] if test["suspect"]}
    assert "slowed" in suspects
    assert {own["test"] for own in run.samples if not own.get("screening")} == suspects
    assert run.compared["slowed"]["ratio"] < 0.5

    # As if it had stopped just after the screening.
    again = Sweep(shutil.copytree(run.path, tmp_path / "again"), 0)
    (plan,) = again.path.glob("hosts/*/plan-001")
    for file in plan.glob("samples/round-000[456]*"):
        file.unlink()
    status = json.loads((plan / "status.json").read_bytes())
    (plan / "status.json").write_text(json.dumps(status | {"state": "failed", "rounds_done": 3}))
    direct("resume", again.path)
    assert {test["name"] for test in again.report["tests"] if test["suspect"]} == suspects
    assert (len(again.report["rounds"]), again.report["provisional"]) == (6, False)


def test_a_test_can_have_its_own_config_and_connections(tmp_path):
    def has_level(level):
        return f"SELECT 1 / (current_setting('wal_level') = '{level}')::int"

    tests = {
        "logical": {"sql": has_level("logical"), "config": {"wal_level": "logical"}},
        "usual": {"sql": has_level("replica")},
        "new-session": {"sql": "PREPARE once AS SELECT 1", "connect": True, "check": False},
    }
    (tmp_path / "s.yml").write_text(json.dumps({"tests": tests}))
    words = [
        f"--suite={tmp_path}/s.yml",
        "--profile=smoke",
        "--rounds=1",
        "--set=wal_level=replica",
    ]
    rates = {
        test["name"]: test["results"][0]["value"]
        for test in sweep(tmp_path, "18.4", *words, *LEAN).report["tests"]
    }
    assert rates["logical"]
    assert rates["new-session"] < rates["usual"] / 3
