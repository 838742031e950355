"""Compiles PostgreSQL for real, once. Every later build here is a patch on that one."""

import gzip
import hashlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import pytest

from benchmarks import source
from benchmarks.history import History
from benchmarks.support import LEAN, SMALLEST
from tests.end_to_end.commands import (
    codes,
    direct,
    direct_in_background,
    in_background,
    recipe_sweep,
    samples_of,
    sweep,
    wait_for_line,
)
from tests.end_to_end.initdb import cache_initdb
from tests.miniature import needs_build_tools, pack, write_tree
from tests.molecule import run_scenario
from tests.paths import EXAMPLES
from tests.processes import eventually, processes_in
from tests.pruned import prune
from tests.recipes import Command, runs
from tests.sharing import made_once

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("compiling")]
# It compiles in half the time, and shows the warning.
CFLAGS = "-O0 -g0"
FLAGS = f"--cflags={CFLAGS}"
# The instrumented builds would take the whole suite past its 20 minutes.
WITH_REACH = bool(os.environ.get("PGBENCHCTL_TEST_REACH"))
PATCH_ON_CORE = Command("Review a patch", "--suite core")
PATCH_ON_EXAMPLE = Command("Review a patch", "examples/btree")
PATCH_EXPLAIN = Command("Review a patch", "pgbenchctl explain")
BRANCH_TAG = Command("Track a branch", "^git .* tag")
BRANCH_FETCH = Command("Track a branch", "^git .* fetch")
BRANCH_SWEEP = Command("Track a branch", "pgbenchctl sweep")
BRANCH_HISTORY = Command("Track a branch", "pgbenchctl history")
BRANCH_BISECT = Command("Track a branch", "pgbenchctl bisect")
# With this patch the server is installed, and then the build waits to be interrupted.
STALLED_INSTALL = """\
--- /dev/null
+++ b/contrib/pg_prewarm/GNUmakefile
@@ -0,0 +1,3 @@
+all:
+install:
+\ttouch $(DESTDIR)/stalled && tail -f $(DESTDIR)/stalled
"""


@pytest.fixture(scope="session")
def tarball():
    def fetch(directory):
        prune(source.tarball(directory), directory / "postgresql.tar")

    return made_once("source", fetch) / "postgresql.tar"


@pytest.fixture(scope="session")
def cache(tarball, cache):
    """Fetch the source first, while another process installs the cache's releases."""
    return cache


@pytest.fixture(scope="module")
def series(tarball, tmp_path_factory):
    directory = tmp_path_factory.mktemp("series")
    source.dead_code_patch(tarball, 1, directory)
    slow = source.slow_btree_patch(tarball, 50_000, directory / "0002-slow.patch")
    slow.with_suffix(".patch.gz").write_bytes(
        gzip.compress(slow.read_bytes().replace(b"\n", b"\r\n"))
    )
    slow.unlink()
    return directory


@pytest.fixture(scope="module")
def history(tarball, series, tmp_path_factory):
    """Return a clone whose master is the release. Its later commits have the series' trees."""
    history = History(tarball, tmp_path_factory.mktemp("clone") / "postgres")
    history.git("branch", "--move", "--force", "master")
    history.git("checkout", "--quiet", "-b", "upstream")
    history.git("apply", str(series / "0001-dead-code.patch"))
    history.commit("Harmless")
    history.replace("src/backend/main/main.c", "", "broken\n")
    history.commit("Broken")
    history.replace("src/backend/main/main.c", "broken\n", "")
    history.commit("Mended")
    slow = source.slow_btree_patch(tarball, 50_000, history.path.with_name("slow.patch"))
    history.git("apply", str(slow))
    history.commit("Slow")
    return history


def work_beside(history):
    """Return a new working directory, from which the clone is ../postgres, as in the recipes."""
    return Path(tempfile.mkdtemp(dir=history.path.parent))


@pytest.fixture(scope="module")
def run(history, series):
    work = work_beside(history)
    (work / "v3").symlink_to(series)
    (work / "examples").symlink_to(EXAMPLES)
    words = [FLAGS, "--rows=300", "--rounds=5", "--set=fsync=off", *LEAN]
    words += ["--reach" if WITH_REACH else "--no-reach"]
    swept = recipe_sweep(PATCH_ON_EXAMPLE, *words, cwd=work)
    # An unoptimised server takes seconds for initdb, and later sweeps use these builds again.
    for prefix in prefixes(swept):
        cache_initdb(prefix)
    return swept


def prefixes(run):
    return [
        Path(build["prefix"]) for build in run.from_host("plan.json")["host"]["builds"].values()
    ]


@runs(PATCH_ON_EXAMPLE)
def test_the_slowed_statements_of_the_last_arm_are_slower(run):
    assert [arm["name"] for arm in run.report["arms"]][1:] == ["0001", "0001+0002"]
    rebuilds = [row["results"] for row in run.report["tests"] if "REINDEX" in row["name"]]
    assert len(rebuilds) == 5
    # By medians, since another test may stall a round. The benchmarks show the verdicts.
    for results in rebuilds:
        base, harmless, slowed = (median(result["samples"]) for result in results)
        assert slowed > 1.5 * max(base, harmless)


def test_the_run_records_how_each_arm_was_built(run, series):
    base, _, last = builds = [arm["compiled"] for arm in run.report["arms"]]
    assert [build["incremental"] for build in builds] == [False, True, True]
    digest = hashlib.sha256((series / "0001-dead-code.patch").read_bytes()).hexdigest()
    assert last["patches"][0] == {"name": "0001-dead-code.patch", "sha256": digest}
    assert len({build["installed"]["server"] for build in builds}) == 3
    assert (base["cflags"], base["patches"]) == (CFLAGS, [])
    assert base["compiler"].startswith("gcc")
    assert "unoptimised" in codes(run.report)


@pytest.mark.skipif(not WITH_REACH, reason="PGBENCHCTL_TEST_REACH is not set")
def test_the_script_reaches_the_slowed_function_but_not_the_dead_one(run):
    script = run.report["tests"][0]["name"]
    found = [
        {function["name"]: function["tests"] for function in reach["functions"]}
        for reach in run.report["reach"]
    ]
    assert found == [{"never_called_1": []}, {"never_called_1": [], "_bt_buildadd": [script]}]
    assert run.report["summary"].startswith("No test reaches the change in 0001, so")


def test_every_arm_has_a_new_layout_in_every_round(run):
    layouts = {
        (sample["arm"], sample["round"]): sample["layout"] for sample in samples_of(run.path)
    }
    assert len(set(layouts.values())) == len(layouts) == 15
    assert "code-layout" not in codes(run.report)


@runs(PATCH_EXPLAIN)
def test_the_profile_puts_the_slowed_function_first(run):
    words = ["--seconds=1", "--repeats=1", "--format=json"]
    done = PATCH_EXPLAIN.run(direct, *words, cwd=run.path.parents[1])
    # It takes its arms from the run's experiment.yml, as a repeat does.
    assert "] compile" not in done.stderr
    found = json.loads(done.stdout)
    first = found["profiles"][1]["functions"][0]
    assert (first["name"], first["beyond_sampling"]) == ("_bt_buildadd", True)
    assert "arm-changed" not in codes(found)


def test_bisect_skips_a_broken_commit_and_is_resumed(run, history, tmp_path):
    """Its commits have the trees of the series, so only the broken one is compiled."""
    parent, slowed = history.git("rev-parse", "upstream~", "upstream").split()
    (tmp_path / "t.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, 500) AS n;")
    (tmp_path / "i.sql").write_text("BEGIN; CREATE INDEX ON t (n); ROLLBACK;")
    ends = [f"{history.path}@{commit}" for commit in (history.first, slowed)]
    words = [
        *ends,
        FLAGS,
        *LEAN,
        "--no-relink",
        "--set=fsync=off",
        "--rounds=4",
        "--transactions=3",
    ]
    words += [f"--setup={tmp_path}/t.sql", f"--script={tmp_path}/i.sql", f"--out={tmp_path}/out"]
    with direct_in_background("bisect", *words) as process:
        wait_for_line(process, "Sweep 2:")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    done = direct("resume", tmp_path / "out", "--format=json")
    assert "Sweep 1:" not in done.stderr
    found = json.loads(done.stdout)
    assert (found["commit"], found["confirmation"]["base"]) == (slowed, parent)
    assert [(probe["subject"], probe["side"]) for probe in found["probes"]] == [
        ("Broken", "skipped"),
        ("Harmless", "good"),
        ("Mended", "good"),
    ]


@runs(BRANCH_TAG, BRANCH_FETCH, BRANCH_SWEEP, BRANCH_HISTORY, BRANCH_BISECT)
def test_a_branch_is_tracked_and_its_slow_commit_is_found(run, history):
    parent, slowed = history.git("rev-parse", "upstream~", "upstream").split()
    work = work_beside(history)
    (work / "t.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, 500) AS n;")
    (work / "mine.yml").write_text(
        "setup: t.sql\ntests: {build: {sql: CREATE INDEX ON t (n), rollback: on}}"
    )
    # The clone is its own origin, and is one commit behind that.
    history.git("config", "remote.origin.url", ".")
    history.git("config", "remote.origin.fetch", "refs/heads/upstream:refs/remotes/origin/master")
    history.git("update-ref", "refs/remotes/origin/master", parent)
    BRANCH_TAG.run_in_shell(cwd=work)
    BRANCH_FETCH.run_in_shell(cwd=work)
    words = [FLAGS, *LEAN, "--no-relink", "--set=fsync=off", "--seconds=0.02"]
    BRANCH_SWEEP.run(direct, *words, "--rounds=1", "--no-reach", cwd=work)

    BRANCH_HISTORY.run(direct, cwd=work)
    assert slowed[:7] in (work / "history.html").read_text()
    (tracked,) = json.loads(direct("history", "--format=json", cwd=work).stdout)["series"]
    assert [point["commit"] for point in tracked["points"]] == [slowed]
    assert tracked["lines"][0]["values"][0]["ratio"] < 0.5
    found = BRANCH_BISECT.run(direct, *words, "--rounds=4", "--format=json", cwd=work)
    assert json.loads(found.stdout)["commit"] == slowed


@runs(PATCH_ON_CORE)
def test_another_suite_compiles_nothing_and_can_do_without_relinking(run, history):
    """As one patch, the series gives one arm fewer, whose build is that of its last step."""
    work = work_beside(history)
    (work / "v3").mkdir()
    history.git("diff", "master", "upstream", f"--output={work}/v3/all.patch")
    words = [FLAGS, *LEAN, "--set=fsync=off", "--rounds=1", "--transactions=1", "--no-reach"]
    words += ["--tests=cluster", "--no-check-results", "--no-relink"]
    again = recipe_sweep(PATCH_ON_CORE, *words, cwd=work)
    # CLUSTER builds a btree. Its CPU time counts, since another test may stall the only round.
    (cluster,) = again.report["tests"]
    base, slowed = (result["metrics"]["backend_cpu_us_per_op"] for result in cluster["results"])
    assert slowed > 2 * base
    assert all(arm["compiled"]["cached"] for arm in again.report["arms"])
    assert {sample["layout"] for sample in samples_of(again.path)} == {None}
    assert "--no-relink was given" in codes(again.report)["code-layout"]


def test_a_dirty_tree_against_its_commit_and_a_prebuilt_server(run, tarball, tmp_path):
    repo = tmp_path / "my postgres"
    repo.mkdir()
    subprocess.run(["tar", "--strip-components=1", "-xf", tarball], cwd=repo, check=True)
    script = "git init -q && git config core.compression 0 && git add -A && "
    script += "git -c user.name=t -c user.email=t@example.org -c gc.auto=0 commit -qm 1"
    subprocess.run(script, shell=True, cwd=repo, check=True)
    # It changes no code, but the tree that compiles it has both patches in it.
    with (repo / "src/backend/main/main.c").open("a") as file:
        file.write("/* a thought */\n")
    build = {"cflags": CFLAGS}
    arms = [{"server": f"{repo}@HEAD", "build": build}, {"server": str(repo), "build": build}]
    (tmp_path / "e.yml").write_text(json.dumps({"arms": [*arms, {"server": "18.4"}]}))
    found = sweep(tmp_path, f"--file={tmp_path}/e.yml", *SMALLEST, "--no-reach")

    committed, dirty, _ = (arm["compiled"] for arm in found.report["arms"])
    assert (committed["cached"], dirty["cached"], dirty["incremental"]) == (True, False, True)
    assert dirty["source"]["uncommitted_changes"]
    assert "prebuilt-against-compiled" in codes(found.report)
    assert committed["installed"]["server"] == dirty["installed"]["server"]
    assert "ran the same server code" in codes(found.report)["patch-not-reached"]
    # No object of the patched builds is left in it.
    assert len({(prefix / "bin/postgres").read_bytes() for prefix in prefixes(found)}) == 1
    subprocess.run(["git", "checkout", "-q", "."], cwd=repo, check=True)
    repeat = direct("sweep", "-f", found.path / "experiment.yml", "--dry-run").stdout
    assert f"+ uncommitted, build {CFLAGS} (cached)" in repeat


def test_a_patch_that_does_not_apply_or_compile(run, tarball, series, tmp_path):
    words = ["sweep", tarball, FLAGS, *SMALLEST, "--out", tmp_path / "run"]
    text = source.dead_code_patch(tarball, 2, tmp_path).read_text()
    (tmp_path / "stale.patch").write_text(text.replace("\n }\n", "\n } else\n"))
    refused = direct(*words, "--patch", tmp_path / "stale.patch", status=2).stderr
    assert "src/backend/access/heap/heapam.c: hunk 1" in refused
    assert "] compile" not in refused

    (tmp_path / "typo.patch").write_text(text.replace("__asm__(", "int ("))
    failed = direct(*words, "--patch", tmp_path / "typo.patch", status=3).stderr
    assert "arm typo does not compile" in failed
    assert "heapam.c:" in failed
    assert not (tmp_path / "run").exists()


@needs_build_tools
def test_if_one_release_has_no_package_all_would_be_compiled(tmp_path):
    for version in ("17.99", "18.4"):
        file = tmp_path / f"v{version}/postgresql-{version}.tar.bz2"
        pack(write_tree(tmp_path / version, version), file)
        Path(f"{file}.sha256").write_text(hashlib.sha256(file.read_bytes()).hexdigest())
    said = direct("sweep", "18.4", "17.99", "--dry-run", "--mirror", tmp_path.as_uri()).stdout
    for version in ("17.99", "18.4"):
        assert f"{version}: PostgreSQL {version}, build def (to compile)" in said


def test_the_molecule_scenario_of_pg_build(run, tarball, cache):
    before = set(cache.glob("builds/*/bin"))
    run_scenario("pg_build", PGBENCHCTL_TEST_TARBALL=tarball, PGBENCHCTL_CACHE_DIR=cache)
    assert len(set(cache.glob("builds/*/bin")) - before) == 1


@pytest.fixture
def builds_put_back(run, cache):
    """Keep a copy of the builds, so that tests which come later need not compile them again."""
    with tempfile.TemporaryDirectory(dir=cache.parent) as saved:
        subprocess.run(["cp", "--archive", "--reflink=auto", cache / "builds", saved], check=True)
        yield
        shutil.rmtree(cache / "builds")
        Path(saved, "builds").rename(cache / "builds")


@pytest.mark.usefixtures("builds_put_back")
def test_an_interrupted_build_is_not_kept_and_clean_frees_the_rest(tarball, cache, tmp_path):
    before = sorted(cache.glob("builds/*/bin"))
    patch = tmp_path / "stalled.patch"
    patch.write_text(STALLED_INSTALL)
    words = [
        "sweep",
        tarball,
        FLAGS,
        "--patch",
        patch,
        "--no-reach",
        *SMALLEST,
        "--out",
        tmp_path / "run",
    ]
    with in_background(*words) as process:
        assert eventually(lambda: any(cache.glob("builds/pgbenchctl-scratch/*/stalled")), 300)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert eventually(lambda: not processes_in(cache))
    assert sorted(cache.glob("builds/*/bin")) == before
    assert "(to compile)" in direct(*words, "--dry-run").stdout

    (cache / "builds/mine").mkdir()
    listing = direct("clean", "--dry-run").stdout
    assert f"{CFLAGS}, 0001-dead-code.patch, 0002-slow.patch" in listing
    assert sorted(cache.glob("builds/*/bin")) == before
    assert "no entry bulds" in direct("clean", "bulds", "--dry-run", status=2).stderr
    direct("clean", "builds", "trees", "sources")
    assert {path.name for path in cache.glob("builds/*")} == {"mine", "pgbenchctl.lock"}
    assert list(cache.glob("servers/*/bin"))
