"""This section follows the tests that ran without a pause: in steady state, or at a set rate."""

from collections.abc import Iterator

from pgbenchctl.analysis.metrics import counter_total
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.report.charts.canvas import BLUE, Style
from pgbenchctl.report.charts.caption import caption
from pgbenchctl.report.charts.timeline import FEWEST_SECONDS, Timelines, Trace
from pgbenchctl.report.document import Block, Chart, Column, Heading, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import figure_text
from pgbenchctl.wording import with_clients

TITLE = "By the second"
_FIGURES = ("worst/s", "p99 ms", "WAL B/op", "cycles", "cycle s", "vacuums")
_COLUMNS = [
    Column("test and server", "label", width=25, gap=1),
    *(Column(title, gap=1) for title in _FIGURES),
]
_NOTE = (
    "worst/s is the fewest events in one second, and p99 is of whole events. Checkpoint cycles, "
    "and the tables that autovacuum vacuumed or analysed, are counted over all rounds."
)


def _figures(result: Result) -> list[str]:
    windows = [window for window in result.by_second or () if window]
    cycles = sum(len(window.checkpoint_ends) for window in windows)
    samples = result.evidence.samples.values()
    return [
        figure_text(min((count for own in windows for count in own.events), default=None)),
        figure_text(result.metrics["latency_p99_ms"]),
        figure_text(result.metrics["wal_bytes_per_op"]),
        str(cycles),
        figure_text(sum(window.seconds for window in windows) / cycles),
        f"{counter_total(samples, 'autovacuums'):.0f}",
    ]


def _steady_table(tests: list[TestRow]) -> Table:
    rows = []
    for row in tests:
        rows.append(Row(with_clients(row.test_name, row.clients), kind="group"))
        rows += [Row(own.arm, *_figures(own)) for own in row.results if own.by_second]
    return Table(_COLUMNS, rows, _NOTE)


def _traces(report: Report, result: Result, kind: str) -> list[Trace]:
    return [
        Trace(
            number,
            (0, len(own.events)),
            {kind: own.events},
            {kind: own.p99_ms},
            own.vacuums,
            own.checkpoints,
            own.checkpoint_ends,
        )
        for number, own in zip(report.rounds, result.by_second or (), strict=False)
        if own
    ]


def charts(context: Context, row: TestRow) -> Iterator[Chart]:
    report = context.report
    kind = "transactions" if row.rate or row.unit == "transactions/s" else "events"
    by_arm = {own.arm: _traces(report, own, kind) for own in row.results if own.by_second}
    every = [trace for traces in by_arm.values() for trace in traces]
    if max((trace.whole_seconds[1] for trace in every), default=0) >= FEWEST_SECONDS:
        timelines = Timelines(every, {kind: Style(BLUE)}, "p99 latency")
        words = caption(context, [row])
        for arm, traces in by_arm.items():
            title = with_clients(f"{row.test_name} on {arm}", row.clients)
            yield timelines.draw(title, "", traces, words)


def section(context: Context) -> Iterator[Block]:
    tests = [row for row in context.report.tests if any(own.by_second for own in row.results)]
    if steady := [row for row in tests if row.schedule is Schedule.STEADY]:
        yield Heading("In steady state", [_steady_table(steady)])
