"""What sysbench.report_json and sysbench.report_csv print is read like sysbench's own report."""

import json
import subprocess

import pytest

from pgbenchctl.importers.files import read_file
from tests.saved_output import statistics, sysbench
from tests.system import install

HEAD = sysbench(1, threads=4).partition("SQL statistics")[0]


def report(time, threads, tps):
    rates = {"total": 20.0 * tps, "reads": 14.0 * tps, "writes": 4.0 * tps, "other": 2.0 * tps}
    rest = {"latency": 6.1, "errors": 0.0, "reconnects": 0.0}
    return {"time": time, "threads": threads, "tps": float(tps), "qps": rates, **rest}


def array(*reports):
    return json.dumps(reports, indent=2) + "\n"


INTERVALS = array(report(10, 4, 700), report(20, 4, 750), report(30, 4, 800))
LATE_INTERVALS = array(report(10, 4, 700), report(20, 4, 750), report(30, 0, 800))
FINAL = array(report(30, 0, 760))


@pytest.fixture
def read(tmp_path):
    def readings(text, encoding="utf-8"):
        (tmp_path / "out").write_text(text, encoding)
        return read_file(tmp_path / "out").readings

    return readings


@pytest.mark.parametrize("head", [HEAD, ""], ids=["banner", "bare"])
@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (FINAL, 15200),
        (INTERVALS + FINAL, 15200),
        (LATE_INTERVALS + FINAL, 15200),
        (INTERVALS + statistics(15100, 30), 15100),
        (INTERVALS, 15000),
        (LATE_INTERVALS, 15000),
        ("[ 10s ] thds: 4 tps: 7.00 qps: 140.00\n" + FINAL, 15200),
        (json.dumps(report(30, 0, 760), sort_keys=True) + "\n", 15200),
        ("".join(f"> {line}\r\n" for line in FINAL.splitlines()), 15200),
        ("30,0,760.00,15200.00,10640.00,3040.00,1520.00,6.10,0.00,0.00\n", 15200),
    ],
)
def test_each_run_has_one_rate(read, head, text, rate):
    found = read(2 * (head + text))
    assert [(reading.rate, reading.invalid) for reading in found] == [(rate, None)] * 2


def test_it_says_what_sysbenchs_own_report_would(read):
    (found,) = read(
        "$ sysbench oltp_read_write --percentile=99 run\n" + INTERVALS + FINAL, "utf-16"
    )
    assert found.identity["clients"] == "4"
    assert found.identity["queries per transaction"] == "20 with 14 reading"
    assert found.conditions["duration"] == "30 s"
    assert (found.printed["transactions_per_second"], found.printed["latency_p99_ms"]) == (760, 6.1)
    assert not found.warnings
    assert "mean of its intervals" in read(INTERVALS)[0].warnings[0].message


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (HEAD + INTERVALS.removesuffix("\n]\n"), "cut off"),
        (HEAD + FINAL[:-60], "cut off"),
        (HEAD + INTERVALS + "FATAL: PQexec() failed\n", "PQexec"),
        ("$ sysbench oltp_insert --time=600 run\n" + HEAD + FINAL, "after 30 s of 600 s"),
        (HEAD + '[{"trx": 9, "tps": 0.3}]\n', "another shape"),
    ],
)
def test_a_run_that_went_wrong_says_why(read, text, why):
    (found,) = read(text)
    assert why in found.invalid


@pytest.mark.slow
def test_real_sysbench_gives_its_final_report(read, tmp_path):
    install({"sysbench": "sysbench"})
    (tmp_path / "idle.lua").write_text(
        'function event() os.execute("sleep 0.05") end\n'
        "sysbench.hooks.report_intermediate = sysbench.report_json\n"
        "sysbench.hooks.report_cumulative = sysbench.report_json\n"
    )
    command = ["sysbench", tmp_path / "idle.lua", "--time=2", "--report-interval=1", "run"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (final,) = json.loads(text[text.rindex("[") :])
    (found,) = read(text)
    assert found.printed["transactions_per_second"] == final["tps"]
    assert found.invalid == "it sent no SQL"
