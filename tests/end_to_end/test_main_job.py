"""One smoke sweep of two versions, looked at from every side."""

import csv
import io
import json
import shutil

import pytest

from benchmarks.support import Sweep
from tests import published
from tests.end_to_end.commands import codes, direct, pgbenchctl, samples_of

pytestmark = pytest.mark.xdist_group("main job")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    directory = tmp_path_factory.mktemp("main")
    command = pgbenchctl("sweep", "17.10", "18.4", "--profile=smoke", "--rows=5000", cwd=directory)
    (path,) = (directory / "pgbenchctl-runs").iterdir()
    return command, Sweep(path, 0)


@pytest.fixture
def run(done):
    return done[1]


def test_the_report_goes_to_stdout_and_plain_progress_to_stderr(done):
    command, run = done
    assert command.stdout == (run.path / "report.txt").read_text()
    # A long path in a command cannot be wrapped.
    assert all(len(line) <= 72 or "/" in line for line in command.stdout.splitlines())
    assert "18.4 against 17.10" in command.stdout
    assert "round 2 of 3, about" in command.stderr
    assert run.path.name in command.stderr
    assert "\x1b" not in command.stderr


def test_the_runner_ran_on_the_oldest_python(run):
    assert run.report["host"]["python"].startswith("3.10.")


def test_every_test_has_an_interval_and_its_metrics(run):
    assert list(run.compared) == " ".join(published.SYSBENCH32.values()).split()
    for test in run.report["tests"]:
        base, other = test["results"]
        assert test["schedule"] == "interleaved"
        assert other["interval"][0] < other["ratio"] < other["interval"][1]
        for metrics in (base["metrics"], other["metrics"]):
            assert 0 < metrics["backend_cpu_us_per_op"] <= metrics["server_cpu_us_per_op"]
            assert 0 < metrics["latency_p50_ms"] <= metrics["latency_p99_ms"]
            assert metrics["wal_bytes_per_op"] > 10 or test["group"] != "write"
    assert all(result["value"] > 0 for result in run.report["drain"])


def test_arms_do_the_same_work_and_the_work_is_the_published_one(run):
    samples = [sample for sample in samples_of(run.path) if sample["test"] != "drain"]
    assert len(samples) == 32 * 2 * 3
    work = {}
    for sample in samples:
        name, counters = sample["test"], sample["counters"]
        per_event = 5000 if name == "scan" else published.queries_per_event(name)
        assert sample["work"] == counters["events"] * per_event
        work.setdefault((name, sample["round"]), set()).add((sample["work"], counters["rows"]))
        if name in ("delete", "insert", "point-query", "update-index", "update-zipf"):
            assert counters["rows"] == counters["events"], name
        assert sum(sample["statement_seconds"].values()) == pytest.approx(
            sample["seconds"], rel=0.1
        )
    assert all(len(amounts) == 1 for amounts in work.values())


def test_measuring_starts_warm(run):
    for name in ("update-index", "update-nonindex", "delete"):
        assert run.compared[name]["metrics"]["full_page_images_per_op"] < 0.1
    assert run.compared["point-query"]["plans"] == {
        "point": ["Index Scan using sbtest1_pkey, generic"]
    }
    sample = next(sample for sample in samples_of(run.path) if sample["test"] == "point-query")
    plan = run.from_host(f"plans/{sample['plans']['point']['id']}.json")
    assert "$1" in plan["Plan"]["Index Cond"]


def test_arms_differ_only_by_version_and_the_report_says_how(run):
    for arm in run.report["arms"]:
        settings = arm["settings"]
        assert settings["server_version"] == arm["name"]
        assert (settings["data_checksums"], settings["server_encoding"]) == ("on", "UTF8")
        assert (arm["locale"]["datcollate"], settings["autovacuum"]) == ("C", "on")
    assert len({len(arm["settings"]["data_directory"]) for arm in run.report["arms"]}) == 1
    assert "effective_io_concurrency 1 -> 16" in codes(run.report)["settings-differ"]
    assert "code-layout" in codes(run.report)


def test_the_run_directory_has_seed_host_and_logs(run):
    assert run.read("run.json")["format"] == 1
    assert f"seed: {run.report['options']['seed']}" in (run.path / "experiment.yml").read_text()
    assert all(run.report["host"]["storage"][key] for key in ("device", "filesystem"))
    for log in ("arm-01.log", "arm-02.log"):
        # One postmaster for the check, two for the load, one for the pilot, and one each round.
        text = (run.path / "hosts/localhost/plan-001/logs" / log).read_text()
        assert text.count("ready to accept connections") == 4 + 3


@pytest.mark.slow
def test_a_direct_sweep_gives_the_runner_what_the_playbooks_do(run, tmp_path):
    """Most other tests replace the playbooks, and would not notice if those changed."""
    words = ("17.10", "18.4", "--profile=smoke", "--rows=100", "--rounds=1", "--tests=scan")
    done = direct("sweep", *words, "--out", tmp_path)
    assert "install the servers" not in done.stderr

    def prepared(swept):
        host = swept.from_host("plan.json")["host"]
        conf = (swept.path / "hosts/localhost/plan-001/conf/arm-01.conf").read_text()
        # Other tests change these.
        del host["free_disk_bytes"], host["timings"]
        return host, conf

    assert prepared(Sweep(tmp_path, 0)) == prepared(run)


def test_report_prints_it_again_from_anywhere_and_on_any_base(run, tmp_path):
    moved = shutil.copytree(run.path, tmp_path / "moved")
    # Only the opening differs, whose commands name the run directory.
    texts = direct("report", moved).stdout, (run.path / "report.txt").read_text()
    assert len({text.partition("\n\n")[2] for text in texts}) == 1
    flipped = json.loads(direct("report", moved, "--base=18.4", "--format=json").stdout)
    ratio = flipped["tests"][0]["results"][0]["ratio"]
    assert ratio == pytest.approx(1 / run.compared["hot-points"]["ratio"])
    # Beside other tests, three rounds can give intervals of any width.
    lowest = min(result["interval"][0] for result in run.compared.values())
    gate = f"--fail-below={lowest / 2}"
    direct("report", moved, "--format=csv", "-o", tmp_path / "r.csv", gate)
    assert len(list(csv.reader(io.StringIO((tmp_path / "r.csv").read_text())))) == 1 + 64 + 4
