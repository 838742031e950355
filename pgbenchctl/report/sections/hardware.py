"""This section shows how much of the hardware each operation used."""

from collections.abc import Iterator

from pgbenchctl.analysis.metrics import HARDWARE
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.report.document import Column, Heading, Paragraph, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import with_clients

TITLE = "Hardware per operation"
LABELS = [metric.label for metric in HARDWARE]


def _cost_text(value: float) -> str:
    return f"{value:.0f}" if 1000 <= value < 1e8 else f"{value:.{4 if value >= 1 else 3}g}"


def rows_of(test: TestRow, unknown: str = "-") -> list[Row]:
    """Return a row for each arm that has figures, and then one for each ratio to a base."""
    absolute, relative = [], []
    for result in test.results:
        costs = [result.metrics.get(metric.name) for metric in HARDWARE]
        ratios = [result.relative_metrics.get(metric.name) for metric in HARDWARE]
        if any(cost is not None for cost in costs):
            texts = (unknown if cost is None else _cost_text(cost) for cost in costs)
            absolute.append(Row(result.arm, *texts))
        if any(ratio is not None for ratio in ratios):
            texts = (unknown if ratio is None else f"{ratio:.2f}" for ratio in ratios)
            relative.append(Row(f"{result.arm} / {result.base}", *texts))
    return absolute + relative


def legend(report: Report) -> Paragraph:
    if not any(map(rows_of, report.tests)):
        return Paragraph(f"{TITLE} was not recorded.", "note")
    text = (
        "For each operation, cpu/o is microseconds of CPU, cs/o context switches, r/o reads of "
        "the data directory's device, and rKB/o and wKB/o the KiB read and written. A ratio above "
        "1 costs more; it has no interval."
    )
    schedules = {test.schedule for test in report.tests}
    if Schedule.INTERLEAVED in schedules:
        text += " Interleaved tests count each server's own processes and client."
    if schedules - {Schedule.INTERLEAVED}:
        text += " Tests that ran alone count the whole host."
    if (writes := report.schedules.get("writes")) and writes.schedule is Schedule.INTERLEAVED:
        text += " With checkpoints paused, the writes are not those of --schedule steady."
    return Paragraph(text, "note")


def section(context: Context) -> Iterator[Heading | Paragraph]:
    if not context.options.hardware:
        return
    by_clients: dict[int | None, list[Row]] = {}
    for test in context.report.whole_tests():
        if rows := rows_of(test):
            title = Row(test.test_name, kind="group")
            by_clients.setdefault(test.clients, []).extend([title, *rows])
    header = [Column("test and server", "label", width=27, gap=1)]
    header += [Column(label, width=8, gap=1) for label in LABELS]
    for clients, rows in by_clients.items():
        yield Heading(with_clients(TITLE, clients), [Table(header, rows)])
    yield legend(context.report)
