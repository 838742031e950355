"""Saved runs under a rate limit, repeats that are none, and runs that went on after errors."""

import csv
import io
import zipfile

import pytest

from pgbenchctl.cli import main
from tests.saved_output import by_name, compared, pgbench, sysbench, write


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def of(files, *flags, **expected):
        write(tmp_path, files)
        paths = dict.fromkeys(name.partition("/")[0] for name in files)
        return compared(capsys, *paths, *flags, **expected)

    return of


def repeats(rates, **options):
    return "".join(pgbench(rate, **options) for rate in rates)


def limited(latencies, rate=500, **options):
    runs = (
        pgbench(rate + n, throttled=True, latency=ms, **options) for n, ms in enumerate(latencies)
    )
    return "".join(runs)


SLOW, QUICK = limited((200.1, 204.7, 198.2)), limited((40.3, 41.0, 39.6))


def test_under_a_rate_limit_the_latency_gets_the_verdict(compare):
    report = compare({"before": SLOW, "after": QUICK})
    rate, latency = (results[1] for results in by_name(report).values())
    assert (rate["verdict"], rate["withheld"]) == ("inconclusive", ["rate-limited"])
    assert (latency["verdict"], latency["ratio"]) == ("faster", pytest.approx(4.988, abs=0.001))
    assert latency["interval"] == pytest.approx([4.799, 5.184], abs=0.001)
    assert "mean 201 ms on before, 40.3 ms on after" in report["said"]["rate-limited"]
    compare({"after": QUICK, "before": SLOW}, "--fail-below=0.9", status=1)


def test_every_format_shows_the_latencies(compare, capsys):
    compare({"before": SLOW, "after": QUICK})

    def printed(name):
        assert main(["compare", "before", "after", "--format", name]) == 0
        return capsys.readouterr().out

    for name in ("text", "markdown", "html"):
        text = printed(name)
        assert all(part in text for part in ("200.982", "40.296", "-81..-79%", "5.0x")), name
    assert "200.982\t40.296\tselect-only mean" in printed("published")
    *_, last = csv.DictReader(io.StringIO(printed("csv")))
    assert (last["unit"], last["value"][:5], last["interval_low"][:4]) == ("ms", "40.29", "4.79")
    assert main(["compare", "before", "after", "-o", "out.xlsx"]) == 0
    with zipfile.ZipFile("out.xlsx") as book:
        parts = b"".join(map(book.read, book.namelist()))
    assert all(figure in parts for figure in (b"<v>200.98", b"<v>40.29", b"<v>4.799"))


@pytest.mark.parametrize(
    ("after", "why"),
    [
        (limited((40.3, 41.0, 39.6), rate=250), "rate 502 tps -> 252 tps"),
        (limited((40.3, 41.0, 39.6), rate=475, skipped=1500), "skipped transactions 0.0% -> 5.0%"),
    ],
)
def test_latencies_under_unlike_loads_get_no_verdict(compare, after, why):
    report = compare({"before": SLOW, "after": after})
    assert by_name(report)["select-only mean"][1]["withheld"] == ["rate-limited"]
    assert why in report["said"]["rate-limited"]


def test_chance_arrivals_and_falling_behind_are_no_other_limit(compare):
    def runs(rates, ms, command=""):
        texts = (
            pgbench(rate, throttled=True, seconds=2, latency=ms + rate / 1000) for rate in rates
        )
        return "".join(command + text for text in texts)

    by_chance = {"a": runs((90, 92, 104), 2), "b": runs((91, 110, 104), 4)}
    command = "$ pgbench -R 500\n"
    behind = {"a": runs((499, 500, 501), 2, command), "b": runs((249, 250, 251), 400, command)}
    for files in (by_chance, behind):
        assert by_name(compare(files))["select-only mean"][1]["verdict"] == "slower"


def test_sysbench_and_logs_have_latencies_too(compare):
    def runs(ms):
        texts = (sysbench(500.5 + n, latency=ms + n / 100) for n in range(3))
        return "".join(texts).replace("Threads st", "Target transaction rate: 500/sec\nThreads st")

    results = by_name(compare({"a": runs(2), "b": runs(4)}))
    assert results["sysbench mean"][1]["verdict"] == "slower"
    assert results["sysbench p95"][1]["ratio"] == 1

    def log(us):
        return "".join(f"0 {n} {us} 0 {1790000000 + n} 0 900\n" for n in range(1, 21))

    assert by_name(compare({"a": log(1000), "b": log(4000)}))["pgbench --log mean"][1]["ratio"] == (
        pytest.approx(0.25)
    )


@pytest.mark.parametrize(
    ("files", "figures"),
    [
        ({"notes": repeats((900, 450))}, "900 and 450 transactions/s"),
        ({"notes": repeats((900, 905, 700, 702))}, "900, 905, 700 and 702"),
        ({"notes": repeats(range(500, 1000, 50))}, "from 500 to 950"),
        ({"notes": sysbench(9000.5) + sysbench(6000.7)}, "6,001 queries/s"),
        ({"notes/1": pgbench(900), "notes/2": pgbench(450)}, "900 and 450"),
        ({"notes": limited((200, 40))}, "200 and 40.0 ms"),
    ],
)
def test_repeats_that_are_far_apart_are_shown(compare, files, figures):
    assert figures in compare(files)["said"]["repeats-differ"]


@pytest.mark.parametrize("rates", [(31.9, 35.3), (1000, 930, 1080), range(850, 1150, 10)])
def test_ordinary_noise_is_no_alarm(compare, rates):
    assert "repeats-differ" not in compare({"notes": repeats(rates)})["said"]


def test_mixed_repeats_keep_only_a_verdict_that_holds_for_each(compare):
    mixed = repeats([*range(900, 910), *range(450, 460)])
    report = compare({"a": mixed, "b": repeats((850, 851, 852)), "c": repeats((200, 201, 202))})
    _, between, below = by_name(report)["select-only"]
    assert (between["verdict"], between["withheld"]) == ("inconclusive", ["repeats-differ"])
    assert below["verdict"] == "slower"


def test_other_variables_are_other_work(compare):
    def runs(size, rate):
        return "".join(f"$ pgbench -D size={size}\n{pgbench(rate + n)}" for n in range(3))

    report = compare({"a": runs(10, 900), "b": runs(1000, 90)})
    assert by_name(report)["select-only"][1]["withheld"] == ["setups-differ"]
    assert "size=10 -> size=1000" in report["said"]["setups-differ"]


def of_19(tps, conflicts=0, errors=0, detailed=True):
    """Return the output of 19 for two scripts, with -r and -P."""

    def failures(prefix):
        counts = {"failed transactions": conflicts + errors}
        if detailed:
            counts |= {"serialization failures": conflicts, "deadlock failures": 0}
            counts |= {"other failures": errors}
        return "".join(f"{prefix}number of {kind}: {n} (1.000%)\n" for kind, n in counts.items())

    scripts = (
        f"SQL script {n}: {n}.sql\n - weight: 1 (targets 50.0% of total)\n"
        f" - 9 transactions (50.0% of total)\n"
        f" - number of transactions actually processed: 9 (tps = 0.15)\n{failures(' - ')}"
        f" - latency average = 4.000 ms\n - latency stddev = 0.100 ms\n"
        f" - statement latencies in milliseconds and failures:\n"
        f"         4.000  {errors:10} SELECT {n};\n"
        for n in (1, 2)
    )
    progress = (
        "pgbench: client 0 got an error in command 0 (SQL) of script 1; ERROR:  division by zero\n"
        f"progress: 5.0 s, {tps}.0 tps, lat 4.000 ms stddev 0.100, {errors} failed\n"
    )
    text = pgbench(tps, script="multiple scripts").replace("15.18, server 17.2", "19beta1")
    text = text.replace("transaction type", progress + "transaction type")
    text = text.replace("number of failed transactions: 0 (0.000%)\n", failures(""))
    return text + "".join(scripts)


@pytest.mark.parametrize(
    ("failures", "verdict"),
    [
        ({"errors": 20_000}, "inconclusive"),
        ({"errors": 20_000, "detailed": False}, "inconclusive"),
        ({"errors": 5}, "equivalent"),
        ({"conflicts": 20_000}, "equivalent"),
    ],
)
def test_an_arm_that_went_on_after_errors_did_other_work(compare, failures, verdict):
    rates = (1000, 1001, 1002)
    failing = "".join(of_19(rate, **failures) for rate in rates)
    report = compare({"a": "".join(map(of_19, rates)), "b": failing})
    whole, first, second = report["tests"]
    assert (whole["results"][1]["samples"], second["statement"]) == (
        list(rates),
        "2.sql #1 SELECT 2",
    )
    assert whole["results"][1]["verdict"] == first["results"][1]["verdict"] == verdict
    count = failures.get("errors") or failures["conflicts"]
    assert whole["results"][1]["metrics"]["failed_transactions"] == 3 * count


def test_the_logs_of_19_count_other_failures(compare):
    outcomes = enumerate(["1000", "other"] * 500, start=1)
    log = "".join(f"0 {n} {us} 0 {1790000000 + n // 1000} {n % 1000}000\n" for n, us in outcomes)
    rows = (f"{1790000000 + n} 500 500000 9 1 9 0 0 0 0 0 0 0 1 2 97\n" for n in range(10))
    for text, failed in ((log, 500), ("".join(rows), 1000)):
        ((result,),) = by_name(compare({"log": text})).values()
        assert result["value"] == pytest.approx(500)
        assert result["metrics"]["failed_transactions"] == failed
