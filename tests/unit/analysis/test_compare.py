import pytest

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.sample import QueryPlan
from pgbenchctl.model.status import State, Status
from tests.rendering import summary_of
from tests.synthetic import arm, exit_status, report_of, steady, warnings_of

FLAT = [1000] * 6
SAME = {"point-query": [FLAT, steady(1)], "update-index": [FLAT, steady(1)]}


def verdicts(report, index=1):
    return [row.results[index].verdict for row in report.tests]


def test_rounds_are_paired_so_that_drift_cancels():
    drift = [500, 2000, 900, 1500, 700, 1100]
    slower = [rate * other / 1000 for rate, other in zip(drift, steady(0.97), strict=True)]
    result = report_of({"t": [drift, slower]}).tests[0].results[1]
    assert result.verdict == "slower"
    assert result.interval == pytest.approx((0.9686, 0.9714), abs=1e-4)


def test_an_outlier_is_kept():
    result = report_of({"t": [FLAT, [1000] * 5 + [500]]}).tests[0].results[1]
    assert result.ratio == pytest.approx(0.5 ** (1 / 6))
    assert result.verdict == "inconclusive"


def test_group_means_are_formed_within_each_round():
    noisy = [1100, 900, 1050, 950, 1020, 980]
    report = report_of({f"t{n}": [FLAT, noisy] for n in range(8)})
    # Eight tests that move together say no more than one does.
    assert report.groups[0].results[1].interval == pytest.approx(
        report.tests[0].results[1].interval
    )


def test_another_base_inverts_the_ratio():
    rates = {"t": [FLAT, steady(0.8)]}
    for base in ("B", "2"):
        first, second = report_of(rates, base=base).tests[0].results
        assert (first.ratio, first.verdict) == (pytest.approx(1.25, rel=1e-4), "faster")
        assert second.base is None
    with pytest.raises(InputError, match="no arm is named C"):
        report_of(rates, base="C")


def test_within_config_has_a_base_for_each():
    arms = [arm(f"{v} {c}", config=c) for v in ("17", "18") for c in ("a1", "a2")]
    report = report_of({"t": [FLAT] * 4}, arms=arms, within="config")
    assert [result.base for result in report.tests[0].results] == [None, None, "17 a1", "17 a2"]


def test_one_failed_round_takes_the_verdict_from_its_test_and_group_only():
    def extra(test, name, number):
        return {"invalid": "boom"} if (test, name, number) == ("point-query", "B", 2) else {}

    report = report_of(SAME, extra=extra)
    assert verdicts(report) == ["failed", "equivalent"]
    assert [row.results[1].verdict for row in report.groups] == ["failed", "equivalent"]
    assert report.tests[0].results[1].samples[1] is None
    assert warnings_of(report)["test-failed"] == "point-query failed on B: boom"


def test_arms_that_return_different_rows_get_no_ratio():
    def extra(test, name, number):
        return {"counters": {"rows": 99 if (test, name) == ("point-query", "B") else 100}}

    report = report_of(SAME, extra=extra)
    assert verdicts(report) == ["failed", "equivalent"]
    assert report.tests[0].results[1].ratio is None
    assert "99 rows" in warnings_of(report)["test-failed"]


def test_an_unfinished_run_is_provisional():
    report = report_of(SAME, status=Status(State.CANCELLED, rounds_done=6))
    assert report.provisional
    assert summary_of(report).startswith("Provisionally")
    assert not report_of(SAME).provisional


@pytest.mark.parametrize(
    ("name", "values", "exercised_by", "advice"),
    [
        (
            "max_wal_size",
            ("1GB", "8GB"),
            {"checkpoint_buffers": 5, "wal_bytes": 2**33},
            "--schedule steady",
        ),
        ("wal_compression", ("off", "lz4"), {"full_page_images": 500}, "--schedule steady"),
        ("autovacuum", ("on", "off"), {"autovacuums": 1}, "--write-seconds 120 "),
        ("work_mem", ("4MB", "64MB"), {"temp_bytes": 9}, "64kB"),
    ],
)
def test_a_setting_that_was_never_exercised_is_not_equivalent(name, values, exercised_by, advice):
    common = {"checkpoint_timeout": "5min", "autovacuum_naptime": "1min", "max_wal_size": "1GB"}
    arms = [arm(value, {**common, name: value}) for value in values]
    wal = {"wal_bytes": 10 * 2**20, "temp_bytes": 0}
    idle = report_of(SAME, arms=arms, extra=lambda *_: {"counters": wal})
    assert verdicts(idle) == ["inconclusive"] * 2
    assert idle.tests[0].results[1].withheld == ("not-exercised",)
    assert name in warnings_of(idle)["not-exercised"]
    assert advice in warnings_of(idle)["not-exercised"]
    busy = report_of(SAME, arms=arms, extra=lambda *_: {"counters": wal | exercised_by})
    assert verdicts(busy) == ["equivalent"] * 2


@pytest.mark.parametrize(("smaller", "verdict"), [("1GB", "inconclusive"), ("128MB", "equivalent")])
def test_shared_buffers_is_exercised_only_by_data_that_outgrows_it(smaller, verdict):
    arms = [arm(size, {"shared_buffers": size}) for size in (smaller, "4GB")]
    assert verdicts(report_of(SAME, arms=arms)) == [verdict] * 2


@pytest.mark.parametrize("name", ["huge_pages", "jit", "data_checksums", "commit_delay"])
def test_other_settings_that_had_nothing_to_do(name):
    arms = [arm(value, {"shared_buffers": "1GB", name: value}) for value in ("on", "off")]
    assert verdicts(report_of(SAME, arms=arms)) == ["inconclusive"] * 2


def test_a_sliver_of_a_checkpoint_cycle_is_pointed_out():
    arms = [arm(n, {"max_wal_size": n, "checkpoint_timeout": "5min"}) for n in ("64MB", "4GB")]
    counters = {"counters": {"wal_bytes": 2**20, "checkpoint_buffers": 9}}
    report = report_of(SAME, arms=arms, extra=lambda *_: counters)
    assert "part of a checkpoint cycle" in warnings_of(report)["not-exercised"]


def test_an_unknown_counter_is_not_taken_for_zero():
    arms = [arm(size, {"work_mem": size}) for size in ("4MB", "64kB")]
    assert "not-exercised" not in warnings_of(report_of({"t": [FLAT, steady(0.8)]}, arms=arms))


def test_a_half_finished_round_is_left_out():
    report = report_of({"t": [FLAT, FLAT], "update": [FLAT, FLAT[:5]]})
    assert (report.rounds, report.provisional) == ([1, 2, 3, 4, 5], True)


def test_a_changed_default_is_only_reported():
    arms = [
        arm(n, {"effective_io_concurrency": n, "data_directory": n}, requested={}) for n in "12"
    ]
    report = report_of(SAME, arms=arms)
    assert verdicts(report) == ["equivalent"] * 2
    assert warnings_of(report)["settings-differ"].endswith("effective_io_concurrency 1 -> 2.")


def test_other_differences_between_arms_are_reported():
    first = arm("A", binary_sha256="1", build={"configure": "'--prefix=/a' '--with-lz4'"})
    second = arm("B", binary_sha256="2", build={"configure": "'--prefix=/b'"}, huge_pages=True)
    report = report_of({"t": [FLAT, steady(0.99)]}, arms=[first, second])
    assert set(warnings_of(report)) == {"builds-differ", "huge-pages-differ", "code-layout"}
    assert warnings_of(report)["builds-differ"].endswith(": no --with-lz4.")
    assert "may be code layout" in summary_of(report)


@pytest.mark.parametrize(
    ("code", "odd"),
    [
        ("plan-flipped", {"plans": {"point": QueryPlan("Seq Scan", generic=True)}}),
        ("plan-flipped", {"plans": {"point": QueryPlan("Index Scan", generic=False)}}),
        ("disk-reads", {"counters": {"disk_read_bytes": 2**24}}),
        ("client-bound", {"counters": {"client_cpu_seconds": 2, "server_cpu_seconds": 1}}),
    ],
)
def test_warnings_about_single_tests(code, odd):
    usual = {"plans": {"point": QueryPlan("Index Scan", generic=True)}}
    assert not report_of(SAME, extra=lambda *_: usual).warnings
    report = report_of(SAME, extra=lambda test, name, number: odd if number == 3 else usual)
    assert "point-query" in warnings_of(report)[code]


@pytest.mark.parametrize(
    ("rates", "status"),
    [(steady(0.9), 1), (steady(0.97), 0), ([1100, 800, 1000, 1200, 900, 950], 4)],
)
def test_fail_below(rates, status):
    report = report_of({"t": [FLAT, rates]})
    assert exit_status(report, 0.95) == status
    assert exit_status(report, None) == 0


@pytest.mark.parametrize("name", ["retries", "failed_transactions", "ignored_errors"])
def test_a_count_that_was_not_recorded_is_unknown_and_not_zero(name):
    def count(counters):
        report = report_of({"t": [FLAT]}, extra=lambda *_: {"counters": counters})
        return report.tests[0].results[0].metrics[name]

    assert (count({}), count({name: 0}), count({name: 2})) == (None, 0, 12)
