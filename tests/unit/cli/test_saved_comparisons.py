"""pgbenchctl compare: what is set against what, and what is said about it."""

import csv
import gzip
import io
import json
import math
import random
import re
import shutil
from pathlib import Path

import pytest
from scipy.stats import ttest_ind

from pgbenchctl.analysis import stats
from pgbenchctl.cli import main
from tests.paths import DATA
from tests.saved_output import STATEMENTS, by_name, compared, pgbench, sysbench, write

BASE, SLOW = (1000, 1004, 997, 1001), (900, 903, 898)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compare(tmp_path, capsys):
    def of(files, *flags, **expected):
        write(tmp_path, files)
        paths = dict.fromkeys(name.partition("/")[0] for name in files)
        return compared(capsys, *paths, *flags, **expected)

    return of


@pytest.fixture
def run(tmp_path):
    shutil.unpack_archive(DATA / "format-1.tar.gz", tmp_path)
    return Path("run")


def repeats(rates, **options):
    return "".join(pgbench(rate, **options) for rate in rates)


def test_repeats_in_a_file_or_folder_give_welchs_interval(compare, capsys):
    folder = {f"new/run{n}.txt": pgbench(rate) for n, rate in enumerate(SLOW)}
    report = compare({"old": repeats(BASE), **folder}, "--fail-below=0.95", status=1)
    (test,) = report["tests"]
    result = test["results"][1]
    welch = ttest_ind(*([math.log(rate) for rate in arm] for arm in (SLOW, BASE)), equal_var=False)
    assert result["interval"] == pytest.approx(
        [math.exp(end) for end in welch.confidence_interval()]
    )
    assert (test["paired"], result["verdict"], result["samples"]) == (False, "slower", list(SLOW))
    assert "were measured apart" in report["summary"]
    assert main(["compare", "old", "new"]) == 0
    assert "new against old, unpaired, 4 clients" in capsys.readouterr().out


def test_equal_arms_of_unequal_spread_are_seldom_called_different():
    draw = random.Random(1).gauss
    found = [
        stats.unpaired_estimate(
            [draw(0, 0.05) for _ in range(3)], [draw(0, 0.01) for _ in range(8)]
        )
        for _ in range(1000)
    ]
    assert sum(estimate.p_value < stats.ALPHA for estimate in found) < 80


@pytest.mark.parametrize("rates", [(500,), (500, 501)])
def test_too_few_repeats_give_a_ratio_and_no_verdict(compare, rates):
    report = compare({"a": repeats(BASE), "b": repeats(rates)}, "--fail-below=0.9", status=4)
    result = by_name(report)["select-only"][1]
    assert (result["interval"], result["verdict"]) == (None, "inconclusive")
    assert result["ratio"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (pgbench(5, clients=8), "clients 4 -> 8"),
        (pgbench(5, scale=20), "scale 10 -> 20"),
        (pgbench(5, script="mine.sql"), "no test of that name"),
        (pgbench(5, throttled=True), "rate limit none -> set"),
        (pgbench(5).replace("without initial connection time", "including reconnection"), "reconn"),
        (sysbench(5.5, threads=4), "tool pgbench -> sysbench"),
    ],
)
def test_unlike_runs_are_neither_compared_nor_averaged(compare, other, why):
    report = compare({"a": pgbench(9), "b": other})
    assert [test["results"][1]["ratio"] for test in report["tests"]] == [None, None]
    assert why in report["said"]["nothing-lines-up"]
    alone = compare({"both": pgbench(9) + other})
    assert [len(test["results"][0]["samples"]) for test in alone["tests"]] == [1, 1]


def test_a_warm_up_or_another_server_is_no_repeat(compare):
    old = pgbench(300, seconds=10) + repeats(BASE) + pgbench(2000, server="18.1")
    report = compare({"a": old, "b": repeats(SLOW)})
    assert [(r[0]["samples"], r[1]["samples"]) for r in by_name(report).values()] == [
        ([300], []),
        (list(BASE), list(SLOW)),
        ([2000], []),
    ]
    assert "duration 10 s" in report["said"]["runs-kept-apart"]


def test_arms_under_other_conditions_are_compared_with_a_warning(compare):
    report = compare(
        {
            "a": "pgbench -h db1 -T 60\n" + repeats(BASE),
            "b": "pgbench -h db2 -T 30\n" + repeats(SLOW, mode="prepared", seconds=30),
        }
    )
    assert "host db1 -> db2" in report["said"]["hosts-differ"]
    assert (
        "duration 60 s -> 30 s; protocol simple -> prepared" in report["said"]["conditions-differ"]
    )
    assert "the hosts differ; the conditions differ" in report["summary"]


def test_a_rate_limit_makes_nothing_equivalent(compare):
    report = compare({name: repeats(BASE, throttled=True) for name in "ab"})
    assert by_name(report)["select-only"][1]["verdict"] == "inconclusive"
    assert "rate-limited" in report["said"]


def test_a_file_named_as_a_warm_up_is_no_repeat(compare):
    report = compare({"a/warm-up.txt": pgbench(300), "a/after-warmup.txt": pgbench(900)})
    assert [results[0]["samples"] for results in by_name(report).values()] == [[900], [300]]


def test_clients_that_went_missing_withhold_the_verdict(compare):
    measured = "latency average = 1.000 ms\nlatency stddev = 0.100 ms"
    report = compare(
        {"a": repeats(BASE), "b": re.sub("latency average.*", measured, repeats(SLOW))}
    )
    assert by_name(report)["select-only"][1]["verdict"] == "inconclusive"
    assert "only 0.9 of 4 clients" in report["said"]["clients-idle"]


def test_failed_runs_and_copies_stay_out(compare):
    report = compare(
        {
            "a": repeats(BASE) + pgbench(9000, done=10),
            "b/1.txt": pgbench(900),
            "b/1.txt.gz": gzip.compress(pgbench(900).encode()),
            "b/2.out": pgbench(950),
            "b/2.err": "client 0 aborted in command 4: ERROR: disk full\n",
            "b/notes": "nothing here",
            "c": pgbench(9000, done=10),
        }
    )
    results = by_name(report)["select-only"]
    assert [result["samples"] for result in results] == [list(BASE), [900], []]
    assert (results[2]["ratio"], results[2]["verdict"]) == (None, "failed")
    assert "run 5 of a: it was aborted" in report["said"]["run-left-out"]
    assert "disk full, says 2.err" in report["said"]["run-left-out"]
    assert "b/notes has no result" in report["said"]["files-unused"]


def test_statements_are_times_and_rounding_gives_no_verdict(compare):
    report = compare({"a": repeats(BASE, ms=(0.003, 2, 0)), "b": repeats(SLOW, ms=(0.004, 2.5, 0))})
    begin, select, end = (test["results"][1] for test in report["tests"][1:])
    assert report["tests"][2]["name"] == "select-only #3 SELECT n FROM counters WHERE id = :n"
    assert (select["ratio"], select["verdict"]) == (pytest.approx(0.8), "slower")
    assert (begin["ratio"], begin["verdict"], end["value"]) == (None, "inconclusive", None)


def test_two_scripts_of_one_name_are_told_apart_by_their_statements(compare):
    other = (*STATEMENTS[:2], "SELECT 1;", "END;")
    report = compare(
        {"a": pgbench(9, ms=(1, 1, 1)), "b": pgbench(9, ms=(1, 1, 1), statements=other)}
    )
    assert "statement 2 SELECT n" in report["said"]["nothing-lines-up"]


def test_sysbench_scripts_are_told_apart_by_command_file_name_or_mix(compare):
    report = compare(
        {
            "a/1.txt": sysbench(10.5, command="oltp_delete --table-size=100"),
            "a/2.txt": sysbench(20.5, command="oltp_delete --table-size=200"),
            "a/update-index.txt": sysbench(30.5),
            "a/x.txt": sysbench(160.5, per_event=16),
        }
    )
    assert list(by_name(report)) == [
        *("oltp_delete (rows 100)", "oltp_delete (rows 200)", "oltp_update_index", "sysbench")
    ]


def test_the_threads_of_a_log_are_one_run_and_a_summary_outranks_them(compare):
    def thread(client):
        return "".join(f"{client} {n} 1000 0 1790000000 {n}000\n" for n in range(1, 21))

    logs = {"a/pgbench_log.77": thread(0), "a/pgbench_log.77.1": thread(1)}
    assert compare(logs)["tests"][0]["results"][0]["samples"] == [pytest.approx(2000)]
    (test,) = compare({"a/out": pgbench(1990)})["tests"]
    assert test["results"][0]["samples"] == [1990]


@pytest.mark.parametrize("name", ["text", "markdown", "json", "csv", "published"])
def test_no_format_shows_a_password_or_obeys_the_users_text(tmp_path, capsys, name):
    script = pgbench(9, script="=1+1|\x1b]0;x\x07.sql", ms=(1, 1, 1))
    text = sysbench(5.5, command="oltp_insert") + "pgbench postgres://u:hunter2@db/x -n\n" + script
    write(tmp_path, {"a": text, "@b\x1b": text})
    assert main(["compare", "a", "@b\x1b", "--format", name, "--hardware"]) == 0
    out, err = capsys.readouterr()
    assert not [word for word in ("hunter2", "\x1b", "\x07", "\\u001b") if word in out + err]
    assert {"csv": ",'=1+1", "published": "\t'=1+1", "markdown": "1+1\\|"}.get(name, "=1+1") in out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read b"),
        ("", "b has no result"),
        ("progress: 1.0 s, 7.0 tps, lat 435.396 ms stddev 120.347\n", "b has no result"),
    ],
)
def test_a_path_with_no_result_is_an_error_that_names_it(tmp_path, capsys, content, message):
    write(tmp_path, {"a": pgbench(9)} | ({} if content is None else {"b": content}))
    assert main(["compare", "a", "b"]) == 2
    assert message in capsys.readouterr().err


def test_an_empty_path_is_not_the_current_directory(tmp_path, capsys):
    write(tmp_path, {"a": pgbench(9)})
    assert main(["compare", "a", ""]) == 2
    assert "is empty" in capsys.readouterr().err


def test_nothing_but_failed_runs_is_an_error_that_says_why(tmp_path, capsys):
    write(tmp_path, {"a": pgbench(9000, done=10)})
    assert main(["compare", "a"]) == 2
    assert "a: it was aborted" in capsys.readouterr().err


def test_one_run_directory_gives_its_own_report(run, capsys):
    printed = [(main([verb, "run"]), capsys.readouterr().out) for verb in ("report", "compare")]
    assert printed[0] == printed[1]


def test_arms_stay_paired_within_their_run_only(run, capsys):
    shutil.copytree(run, "other")
    (path,) = Path("other").glob("hosts/*/plan-001/facts.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"cpus": 64}))
    own, both = compared(capsys, run, "--base=1"), compared(capsys, run, "other")
    assert [arm["name"] for arm in both["arms"]][1:3] == ["run/18.4", "other/17.10"]
    for alone, test in zip(own["tests"], both["tests"], strict=True):
        _, paired, _, unpaired = test["results"]
        assert paired["interval"] == alone["results"][1]["interval"] != unpaired["interval"]
        assert unpaired["ratio"] == pytest.approx(paired["ratio"])
    assert both["groups"][0]["results"][1] == own["groups"][0]["results"][1] | {
        "arm": "run/18.4",
        "base": "run/17.10",
    }
    assert "CPUs 2 -> 64" in both["said"]["hosts-differ"]
    assert "In the run run: Settings differ" in both["said"]["settings-differ"]
    assert main(["compare", "run", "other", "--format=csv", "-o", "out.csv"]) == 0
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert [row["paired"] for row in rows[:4]] == ["", "true", "false", "false"]


@pytest.mark.parametrize(("engine", "ratio"), [("native", None), ("sysbench", pytest.approx(0.5))])
def test_mytools_lines_up_only_with_a_run_on_sysbench(run, tmp_path, capsys, engine, ratio):
    manifest = json.loads((run / "run.json").read_text())
    manifest["options"]["engine"] = engine
    (run / "run.json").write_text(json.dumps(manifest))
    rate = compared(capsys, run)["tests"][0]["results"][0]["value"]
    text = sysbench(rate / 2, command="oltp_point_select.lua --table-size=20000")
    write(tmp_path, {"m/sb.o.point-query.range100.pk1.dop1": text})
    assert compared(capsys, run, "m")["tests"][0]["results"][2]["ratio"] == ratio


def test_counts_that_a_tool_does_not_print_are_unknown(compare):
    report = compare({"a": pgbench(1000), "b": sysbench(1000)})
    names = ("failed_transactions", "retries", "ignored_errors")
    results = [result for test in report["tests"] for result in test["results"] if result["value"]]
    counts = [[result["metrics"][name] for name in names] for result in results]
    assert counts == [[0, None, None], [None, None, 0]]


def test_the_figures_of_a_saved_run_keep_their_order(compare):
    (run,) = compare({"a": pgbench(1000)})["inputs"][0]["runs"]
    expected = ["transactions_per_second", "latency_avg_ms", "transactions", "failed_transactions"]
    assert list(run["figures"]) == expected
