"""What tells one saved run from another, and odd ways to save one."""

import json
import quopri

import pytest

from pgbenchctl.cli import main
from tests.saved_output import by_name, compared, pgbench, sysbench, write

OLD = """transaction type: Custom query
scaling factor: 1
number of clients: 4
duration: 30 s
number of transactions actually processed: {done}
tps = {overall}.000000 (including connections establishing)
tps = {without}.000000 (excluding connections establishing)
"""


def old(overall, without):
    return OLD.format(done=30 * overall, overall=overall, without=without)


def mix(tps, *weights):
    """18 repeats the count of transactions for each script."""
    parts = [
        f"SQL script {n}: {n}.sql\n - weight: {weight} (targets 50.0% of total)\n"
        f" - number of transactions actually processed: 9 (tps = 0.15)\n"
        for n, weight in enumerate(weights, start=1)
    ]
    return pgbench(tps, script="multiple scripts") + "".join(parts)


def values(report):
    return sorted(round(test["results"][0]["value"]) for test in report["tests"])


@pytest.mark.parametrize(
    "runs",
    [
        [mix(100, 9, 1), mix(400, 1, 9)],
        [f"$ pgbench -f a.sql -D n={tps}\n" + pgbench(tps) for tps in (100, 400)],
        [f"$ pgbench -f ./{tps}.sql\n" + old(tps, tps) for tps in (100, 400)],
        [pgbench(tps, throttled=True) for tps in (100, 400)],
        [old(100, 35000), old(399, 400)],
    ],
    ids=["weights", "variables", "unnamed scripts", "rate limits", "reconnecting"],
)
def test_unlike_runs_in_one_file_are_never_averaged(runs, tmp_path, capsys):
    write(tmp_path, {"a.txt": "".join(runs)})
    report = compared(capsys, tmp_path / "a.txt")
    assert values(report) == [100, 400]
    assert "run-left-out" not in report["said"]


def test_stock_scripts_are_told_by_their_files_or_folders(tmp_path, capsys):
    names = ("select_random_points.txt", "update_index/1.txt", "update_non_index/1.txt")
    write(tmp_path, {name: sysbench(100 * n) for n, name in enumerate(names, start=1)})
    assert values(compared(capsys, tmp_path)) == [100, 200, 300]


def test_an_abort_in_an_unknown_run_withholds_the_verdict(tmp_path, capsys):
    runs = {
        arm: "".join(pgbench(rate + n) for n in range(3)) for arm, rate in (("a", 900), ("b", 500))
    }
    write(tmp_path, {f"{arm}/out": text for arm, text in runs.items()})
    assert compared(capsys, tmp_path / "a", tmp_path / "b")["tests"][0]["results"][1]["interval"]
    write(tmp_path, {"b/err": "pgbench: error: client 1 aborted in command 1\n"})
    (_, result), *_ = by_name(compared(capsys, tmp_path / "a", tmp_path / "b")).values()
    assert result["verdict"] == "inconclusive"


def test_a_fatal_after_the_final_report_is_not_the_runs(tmp_path, capsys):
    write(tmp_path, {"a": sysbench(100) + "FATAL:  the database system is shutting down\n"})
    assert values(compared(capsys, tmp_path / "a")) == [100]


def test_hosts_in_connection_strings_are_compared_without_their_passwords(tmp_path, capsys):
    commands = {"a": "pgbench -S postgres://u:hunter2@db1/x", "b": "PGHOST=db2 pgbench -S"}
    write(tmp_path, {arm: f"$ {line}\n{pgbench(100)}" for arm, line in commands.items()})
    report = compared(capsys, tmp_path / "a", tmp_path / "b")
    assert "host db1 -> db2" in report["said"]["hosts-differ"]
    assert "hunter2" not in json.dumps(report)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: quopri.encodestring(text.encode()),
        lambda text: json.dumps({"stdout_lines": text.splitlines()}, indent=4),
        lambda text: "".join(
            f"10:00:{n:02}Z 01{'OE'[n % 2]} {line}\n" for n, line in enumerate(text.splitlines())
        ),
    ],
    ids=["quoted-printable", "Ansible", "GitLab"],
)
def test_it_reads_like_a_clean_file(save, tmp_path, capsys):
    text = pgbench(100, ms=(0.1, 20.5, 3))
    write(tmp_path, {"clean": text, "saved": save(text)})
    report = compared(capsys, tmp_path / "clean", tmp_path / "saved")
    assert [test["results"][1]["ratio"] for test in report["tests"]] == [1] * 4


def test_a_report_never_replaces_an_input(tmp_path):
    write(tmp_path, {"a": pgbench(100)})
    assert main(["compare", str(tmp_path / "a"), "-o", str(tmp_path / "a")]) == 2
    assert (tmp_path / "a").read_text() == pgbench(100)
