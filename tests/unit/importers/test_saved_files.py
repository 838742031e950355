"""Saved output is read as people keep it, and a run that went wrong is known as such."""

import gzip
import textwrap
import tracemalloc

import pytest

from pgbenchctl.importers import lines
from pgbenchctl.importers.files import read_file
from pgbenchctl.model.errors import InputError
from tests.saved_output import pgbench, statistics, sysbench

OLD_PGBENCH = """transaction type: SELECT only
scaling factor: 5
query mode: simple
number of clients: 2
number of threads: 1
number of transactions per client: 100
number of transactions actually processed: 200/200
tps = 80.000000 (including connections establishing)
tps = 90.500000 (excluding connections establishing)
statement latencies in milliseconds:
\t0.001494\t\\setrandom aid 1 :naccounts
\t21.500321\tSELECT abalance FROM pgbench_accounts WHERE aid = :aid;
"""
OLD_SYSBENCH = """sysbench 0.4.12:  multi-threaded system evaluation benchmark
Running the test with following options:
Number of threads: 2
OLTP test statistics:
    queries performed:
    transactions:                        610 (10.10 per sec.)
    read/write requests:                 8540 (141.40 per sec.)
    other operations:                    1220 (20.20 per sec.)
Test execution summary:
    total time:                          60.4003s
"""
SEVERAL_SCRIPTS = "".join(
    f"""SQL script {number}: /home/me/{name}
 - weight: {number} (targets 50.0% of total)
 - 3146 transactions (50.0% of total, tps = 3173.591202)
 - number of failed transactions: 7 (0.000%)
 - latency average = 0.113 ms
 - statement latencies in milliseconds and failures:
         0.11{number}           0  SELECT {number}
"""
    for number, name in ((1, "a.sql"), (2, "b.sql"))
)
ABORT = "pgbench: error: client 1 script 0 aborted in command 2 query 0: ERROR:  no space\n"
INCOMPLETE = "pgbench: error: Run was aborted; the above results are incomplete.\n"
CHECKPOINT = f"[ 5s ] Checkpoint report:\n{statistics(111.0, 5)}\n"


@pytest.fixture
def read(tmp_path):
    def readings(content):
        (tmp_path / "out").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(tmp_path / "out").readings

    return readings


def each_line(change):
    return lambda text: "\n".join(change(n, line) for n, line in enumerate(text.splitlines()))


def wrapped(width, quote=""):
    def wrap(_, line):
        parts = textwrap.wrap(line, width, break_long_words=False) or [""]
        return "\n".join(quote + part for part in parts)

    return each_line(wrap)


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode("cp1252"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "markdown": lambda text: f"# Results\n\n```text\n{text}```\nAny ideas; anyone?\n",
    "html": lambda text: text.replace("<", "&lt;").replace(">", "&gt;"),
    "colour": each_line(lambda _, line: f"\x1b[32m{line}\x1b[0m"),
    "quoted": each_line(lambda _, line: f"> > {line}"),
    "timestamps": each_line(lambda n, line: f"2026-01-02T03:04:{n:02}.5Z [db-1] out: {line}"),
    "numbered": each_line(lambda n, line: f"{n:6}\t{line}"),
    **{f"wrapped at {width}": wrapped(width, "> ") for width in (30, 41, 56, 72)},
}
TEXTS = {
    "pgbench 15": pgbench(1234.5, ms=(0.05, 2.5, 0.7)),
    "pgbench 9": OLD_PGBENCH,
    "sysbench 1.0": sysbench(987.65, command="oltp_read_only --table-size=500 --time=61"),
    "sysbench 0.4": OLD_SYSBENCH,
}


@pytest.mark.parametrize("tool", TEXTS)
def test_the_form_of_a_file_changes_nothing(read, tool):
    clean = read(TEXTS[tool] * 2)
    assert [reading.invalid for reading in clean] == [None, None]
    for name, form in FORMS.items():
        assert read(form(TEXTS[tool] * 2)) == clean, name
    assert [reading.rate for reading in read(TEXTS[tool].upper())] == [clean[0].rate]


def test_each_version_gives_its_figure_and_nothing_that_it_lacks(read):
    found = {name: read(text)[0] for name, text in TEXTS.items()}
    assert [reading.rate for reading in found.values()] == pytest.approx(
        [1234.5, 90.5, 987.65, 161.6]
    )
    old = found["pgbench 9"]
    assert old.identity["test"] == found["pgbench 15"].identity["test"] == "select-only"
    assert old.printed["latency_avg_ms"] is None and old.printed["failed_transactions"] is None
    assert [(statement.label.split()[0], statement.ms.value) for statement in old.statements] == [
        ("#2", 21.500321)
    ]


def test_the_figures_of_each_script_are_not_the_totals(read):
    (found,) = read(pgbench(100, script="multiple scripts") + SEVERAL_SCRIPTS)
    assert (found.identity["test"], found.rate) == ("a.sql@1+b.sql@2", 100)
    assert (found.printed["latency_avg_ms"], found.printed["failed_transactions"]) == (40, 0)
    assert [statement.label for statement in found.statements] == [
        "a.sql #1 SELECT 1",
        "b.sql #1 SELECT 2",
    ]


def test_only_the_final_report_counts_after_a_checkpoint(read):
    (found,) = read(sysbench(222.0, during=CHECKPOINT))
    assert (found.rate, found.invalid) == (222, None)


def test_only_stock_scripts_have_known_defaults(read):
    (stock,) = read(sysbench(5.5, command="oltp_insert"))
    (own,) = read(sysbench(5.5, command="--time=100 --deadline=61 ./workload.lua"))
    assert (stock.identity["rows"], own.identity.get("rows"), own.invalid) == ("10000", None, None)


def test_both_tools_may_share_a_file(read):
    found = read(sysbench(5.5) + pgbench(7) + sysbench(9.5))
    assert sorted((reading.rate, reading.invalid) for reading in found) == [
        (rate, None) for rate in (5.5, 7, 9.5)
    ]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (pgbench(900).replace("transaction type", ABORT + "transaction type"), "no space"),
        (pgbench(900) + ABORT + INCOMPLETE, "no space"),
        (ABORT + INCOMPLETE + pgbench(900), "no space"),
        (pgbench(900) + INCOMPLETE, "aborted"),
        (pgbench(900, done=1800), "took 2 s, not its duration of 60 s"),
        (OLD_PGBENCH.replace("200/200", "150/200"), "150 of 200"),
        (OLD_PGBENCH.partition("tps = 90")[0], "cut off"),
        ("pgbench (18.1)\npgbench: error: password=hunter2 is wrong\n", "password=... is wrong"),
        (sysbench(900.0, during="FATAL: PQexec() failed\n"), "PQexec"),
        (sysbench(900.0, during="FATAL: The --max-time limit has expired\n"), "expired"),
        (sysbench(900.0, command="oltp_insert --time=600"), "after 61 s of 600 s"),
        (sysbench(900.0, during=CHECKPOINT).rpartition("SQL statistics")[0], "cut off"),
    ],
)
def test_a_run_that_went_wrong_says_why(read, text, why):
    (found,) = read(text)
    assert why in found.invalid


def test_an_abort_is_laid_on_its_own_run(read):
    early = pgbench(2).replace("transaction type", ABORT + "transaction type") + INCOMPLETE
    found = read(pgbench(1) + early + pgbench(3) + pgbench(4) + ABORT + INCOMPLETE)
    assert [bool(reading.invalid) for reading in found] == [False, True, False, True]


def test_errors_between_two_runs_could_be_of_either(read):
    found = read(pgbench(1) + ABORT + INCOMPLETE + pgbench(2) + pgbench(3))
    assert [bool(reading.invalid) for reading in found] == [True, True, False]


@pytest.mark.parametrize("tool", TEXTS)
def test_a_file_that_is_cut_anywhere_never_gives_another_figure(read, tool):
    text = TEXTS[tool]
    rates = {
        reading.rate
        for end in range(0, len(text), 3)
        for reading in read(text[:end])
        if not reading.invalid
    }
    assert rates <= {read(text)[0].rate}


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"PK\x03\x04\0\0\0\0", "is not text"), (gzip.compress(b"x\n" * 999)[:-9], "damaged gzip")],
)
def test_what_cannot_be_read_is_named(read, content, why):
    with pytest.raises(InputError, match=f"out .*{why}"):
        read(content)


def test_the_size_limit_is_of_the_unpacked_text(read, monkeypatch):
    monkeypatch.setattr(lines, "LARGEST_GB", 2**-20)
    with pytest.raises(InputError, match="GB of text"):
        read(gzip.compress(b"progress\n" * 200))


def log(clients, count, every=1):
    """Each client finishes a transaction every millisecond."""
    return "".join(
        f"{client} {n} 1000 0 {1790000000 + n // 1000} {n % 1000 * 1000}\n"
        for n in range(1, count + 1, every)
        for client in clients
    )


def test_a_log_is_one_run_and_is_streamed(read):
    def read_with_peak(content):
        tracemalloc.start()
        (reading,) = read(content)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return reading, peak

    short, text = log((0, 1), 10).encode(), log((0, 1), 10_000).encode()
    # Detecting the encoding loads tables once, and takes a fixed amount of memory each time.
    read(short)
    _, fixed = read_with_peak(short)
    found, peak = read_with_peak(text)
    assert (found.rate, found.identity["clients"]) == (pytest.approx(2000), "2")
    assert (found.printed["transactions"], found.printed["latency_avg_ms"]) == (20_000, 1)
    assert peak - fixed < len(text) / 2


def test_logs_that_are_sampled_joined_or_broken(read):
    assert read(log((0,), 1000, every=10))[0].rate == pytest.approx(1000)
    assert [reading.printed["transactions"] for reading in read(log((0,), 30) + log((0,), 20))] == [
        30,
        20,
    ]
    assert "client 1 aborted" in read(log((0,), 1000) + log((1,), 100))[0].invalid
    assert "cut off" in read(log((0,), 30) + "0 31 10")[0].invalid
    (found,) = read(log((0,), 9) + "0 10 failed 0 1790000000 10000\n")
    assert (found.printed["transactions"], found.printed["failed_transactions"]) == (9, 1)


def test_an_aggregate_log_adds_threads_and_leaves_out_the_partial_interval(read):
    def thread(start, rate):
        counts = enumerate((3, 10 * rate, 10 * rate))
        return "".join(f"{start + 10 * n} {c} {500 * c} 99 1 9\n" for n, c in counts)

    found = read(thread(1790000000, 7) + thread(1790000001, 5) + thread(1790000100, 20))
    assert [reading.rate for reading in found] == [12, 20]
    assert found[0].printed["latency_avg_ms"] == 0.5
