"""What a report says of a config must be true of the run."""

import pytest

from pgbenchctl.model.sample import BySecond
from pgbenchctl.model.schedule import Schedule
from tests.rendering import summary_of
from tests.synthetic import arm, report_of, steady, warnings_of

MB = 2**20


def report_for(name, values, counters, ratio=1, common=None, test="update-index", **sample):
    arms = [
        arm(value, {"checkpoint_timeout": "5min", **(common or {}), name: value})
        for value in values
    ]
    rates = {test: [steady(1), steady(ratio)]}
    return report_of(rates, arms=arms, extra=lambda *_: {"counters": counters, **sample})


@pytest.mark.parametrize("name", ["fsync", "synchronous_commit", "full_page_writes"])
@pytest.mark.parametrize(("values", "ratio"), [(("on", "off"), 1.5), (("off", "on"), 0.7)])
def test_a_gain_with_less_durability_says_so_in_the_answer(name, values, ratio):
    report = report_for(name, values, {}, ratio)
    assert f"off gains with less durability ({name} off)" in summary_of(report)
    assert "a crash" in warnings_of(report)["less-durable"]


def test_a_loss_or_an_equally_durable_gain_gets_no_such_warning():
    assert "less-durable" not in warnings_of(report_for("fsync", ("on", "off"), {}, 0.9))
    local = report_for("synchronous_commit", ("on", "local"), {}, 1.5)
    assert "less-durable" not in warnings_of(local)


def test_the_longer_cycle_must_be_covered_too():
    counters = {"checkpoint_buffers": 5, "wal_bytes": 1024 * MB}
    short = report_for("max_wal_size", ("1GB", "8GB"), counters)
    assert short.tests[0].results[1].verdict == "inconclusive"
    assert "each round of 8GB caught only part" in warnings_of(short)["not-exercised"]
    whole = report_for("max_wal_size", ("1GB", "8GB"), counters, schedule=Schedule.STEADY)
    assert whole.tests[0].results[1].verdict == "equivalent"


@pytest.mark.parametrize(
    ("schedule", "verdict"), [(Schedule.SERIAL, "inconclusive"), (Schedule.STEADY, "faster")]
)
def test_first_page_images_do_not_flatter_wal_compression(schedule, verdict):
    counters = {"wal_bytes": 30_000_000, "full_page_images": 3600}
    common = {"max_wal_size": "8GB"}
    values = ("off", "lz4")
    report = report_for("wal_compression", values, counters, 1.2, common, schedule=schedule)
    assert report.tests[0].results[1].verdict == verdict
    assert ("first-touch" in warnings_of(report)) == (schedule is Schedule.SERIAL)


@pytest.mark.parametrize(
    ("autovacuum", "seconds", "is_short"),
    [("on", 30, True), ("on", 120, False), ("off", 30, False)],
)
def test_a_window_must_outlast_the_longer_naptime(autovacuum, seconds, is_short):
    window = BySecond(seconds, [9] * seconds, [1] * seconds, [], [], [seconds])
    sample = {"schedule": Schedule.STEADY, "by_second": window}
    common = {"autovacuum": autovacuum}
    report = report_for("autovacuum_naptime", ("10s", "2min"), {}, common=common, **sample)
    assert ("--write-seconds 120" in warnings_of(report).get("short-window", "")) == is_short
    assert ("autovacuum's usual share" in summary_of(report)) == is_short


@pytest.mark.parametrize(("allowed", "advice"), [("0", "above 0"), ("4", "a larger table")])
def test_nobody_is_told_to_allow_workers_that_they_allowed(allowed, advice):
    common = {"max_parallel_workers_per_gather": allowed, "max_parallel_workers": "8"}
    report = report_for("parallel_setup_cost", ("1000", "10"), {}, common=common, test="scan")
    assert advice in warnings_of(report)["not-exercised"]


@pytest.mark.parametrize("reads", [0, 50_000])
def test_data_that_was_read_from_disk_is_not_said_to_have_stayed_in_memory(reads):
    counters, common = {"buffer_reads": reads}, {"shared_buffers": "4GB"}
    report = report_for("io_method", ("sync", "worker"), counters, common=common, test="scan")
    assert ("stayed in shared_buffers" in warnings_of(report).get("not-exercised", "")) == (
        not reads
    )


def test_the_answer_does_not_call_noise_a_gain():
    report = report_of(
        {"x": [steady(1), [900, 1100, 950, 1080, 1000, 1050]]},
        arms=[arm(value, {"fsync": value}) for value in ("on", "off")],
    )
    assert "less-durable" in warnings_of(report)
    assert "durability" not in summary_of(report)
