"""This module builds the report of `calibrate`."""

from collections.abc import Iterator
from statistics import median

from pgbenchctl.analysis.diagnostics.calibration import Calibration, Planted, TestNoise
from pgbenchctl.analysis.stats import half_width
from pgbenchctl.model.codec import encode
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.diagnostics.output import as_json, as_text, warning_list
from pgbenchctl.report.document import Block, Column, Heading, Paragraph, Row, Table
from pgbenchctl.wording import counted, duration, listed, percent, with_clients


def _row(test: TestNoise, shows_clients: bool) -> Row:
    name = with_clients(test.name, test.clients if shows_clients else None)
    if not test.interval:
        return Row(name, "failed", "", "", "", "")
    noises = (f"{noise:.2%}" for noise in (test.noise, test.between_rounds, test.within_rounds))
    needs = duration(test.needs.seconds) if test.needs else "out of reach"
    return Row(name, *noises, f"±{half_width(test.interval):.2%}", needs)


def _table(calibration: Calibration) -> Table:
    goal = f"±{percent(calibration.precision)}"
    titles = ("noise", "between", "within", "interval", f"time for {goal}")
    shows_clients = len({test.clients for test in calibration.tests}) > 1
    return Table(
        [
            Column("test", "label", width=26, gap=1),
            *(Column(title, gap=1) for title in titles),
        ],
        [_row(test, shows_clients) for test in calibration.tests],
        note="Noise is the standard deviation of one round's ratio; its parts add as squares. The "
        "time is for that test alone, in rounds that each cost "
        f"{calibration.overhead_seconds:.1f} s besides.",
    )


def _planted_sentence(planted: Planted | None) -> str:
    if not (planted and planted.interval):
        return "No slowdown was planted: that needs a short read of a sysbench suite on one client."
    low, high = planted.interval
    coverage = "contains" if low <= planted.true_ratio <= high else "MISSES"
    return (
        f"A planted slowdown of {planted.test}, with a true ratio of {planted.true_ratio:.3f}, "
        f"measured {planted.ratio:.3f}: {planted.verdict}. Its interval, {low:.3f} to "
        f"{high:.3f}, {coverage} the truth."
    )


def _conclusions(calibration: Calibration) -> Iterator[str]:
    tests = calibration.tests
    if intervals := [test.interval for test in tests if test.interval]:
        wrong = [test.name for test in tests if test.verdict in (Verdict.SLOWER, Verdict.FASTER)]
        verdicts = f"A FALSE verdict in {listed(wrong)}" if wrong else "No false verdict"
        yield (
            f"Identical servers: {sum(low <= 1 <= high for low, high in intervals)} of "
            f"{counted(len(intervals), 'interval')} contain 1, where 95% should. "
            f"{verdicts}. The median interval is ±{median(map(half_width, intervals)):.2%}."
        )
    yield _planted_sentence(calibration.planted)
    goal = f"±{percent(calibration.precision)} in every test"
    if needs := calibration.needs:
        yield (
            f"{goal} would take about {duration(needs.seconds)} in "
            f"{counted(needs.rounds, 'round')}, after the load and the pilot."
        )
    else:
        yield f"{goal} is out of this host's reach."
    yield from (f"{test.name} failed: {test.error}" for test in tests if test.error)


def render_text(hosts: list[Calibration]) -> str:
    blocks: list[Block] = []
    for calibration in hosts:
        title = f"Noise on {calibration.host}, from {counted(calibration.rounds, 'round')}"
        blocks.append(Heading(title, [_table(calibration)]))
        blocks += map(Paragraph, _conclusions(calibration))
        blocks += warning_list("What would help", calibration.advice)
    return as_text(blocks)


def render_json(hosts: list[Calibration]) -> str:
    return as_json({"hosts": encode(hosts)})
