"""This section holds all that is known about each test."""

from collections.abc import Iterator

from pgbenchctl.analysis import metrics
from pgbenchctl.analysis.cycles import may_show_first_images
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.charts import rounds
from pgbenchctl.report.document import (
    Block,
    Cell,
    Colour,
    Facts,
    Heading,
    Paragraph,
    Row,
    Table,
    columns,
)
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import figure_text, rate_text, ratio_text, row_name, unit_text
from pgbenchctl.report.sections import figures, hardware

_FIRST_TOUCH = (
    "The WAL here is mostly full-page images. In short rounds those are of each page's first "
    "change, and the WAL and disk figures are not those of a long run."
)


def _badges(row: TestRow) -> Iterator[Cell]:
    for verdict in (Verdict.SLOWER, Verdict.FASTER, Verdict.FAILED):
        if found := [result for result in row.results if result.verdict == verdict]:
            text = str(verdict)
            if len(row.results) > 2:
                text += f" on {len(found)}"
            elif verdict != Verdict.FAILED:
                text += f", {ratio_text(found[0].ratio)}"
            yield Cell(text, colour=verdict)
    if any(result.pattern for result in row.results):
        yield Cell("uneven rounds", colour=Colour.YELLOW)


def _speed(row: TestRow) -> Table:
    is_compared, rows = any(result.base for result in row.results), []
    for result in row.results:
        cells: list[Cell | str] = [result.arm, rate_text(result.value)]
        if result.base:
            cells += figures.comparison_cells(result)
        elif is_compared:
            cells += ["base", "", "failed" if result.error else ""]
        rows.append(Row(*cells))
    titles = ["ratio", "interval", "verdict"] if is_compared else []
    return Table(columns(["arm"], [unit_text(row), *titles]), rows)


def _metrics(row: TestRow, topic: metrics.Topic) -> Table:
    known = [
        metric
        for metric in metrics.metrics_in(topic)
        if any(result.metrics.get(metric.name) is not None for result in row.results)
    ]
    rows = [
        Row(result.arm, *(figure_text(result.metrics.get(metric.name), 4) for metric in known))
        for result in row.results
    ]
    return Table(columns(["arm"], (metric.label for metric in known)), rows if known else [])


def _statements(row: TestRow) -> Table:
    rows = [
        Row(name, *(figure_text(result.statement_ms.get(name), 4) for result in row.results))
        for name in dict.fromkeys(name for result in row.results for name in result.statement_ms)
    ]
    return Table(columns(["statement"], (result.arm for result in row.results)), rows)


def _plans(row: TestRow) -> Iterator[tuple[str, str]]:
    """Yield each statement, with a line for each set of arms that had the same plans for it."""
    for statement in dict.fromkeys(name for result in row.results for name in result.plans):
        arms_by_plans: dict[str, list[str]] = {}
        for result in row.results:
            if shapes := result.plans.get(statement):
                arms_by_plans.setdefault(" or ".join(shapes), []).append(result.arm)
        lines = (
            f"{'every arm' if len(arms) == len(row.results) else ', '.join(arms)}: {plans}"
            for plans, arms in arms_by_plans.items()
        )
        yield statement, "\n".join(lines)


def _blocks(report: Report, row: TestRow) -> Iterator[Block]:
    if row.sql:
        yield Paragraph(row.sql, "code")
    for result in row.results:
        if result.error:
            yield Paragraph(f"{result.arm} failed: {result.error}", "error")
        if result.pattern:
            yield Paragraph(f"{result.arm}: {result.pattern}", "warning")
    yield from rounds.charts(report, row)
    tables = {
        "Result": _speed(row),
        "Latency, in ms": _metrics(row, metrics.Topic.LATENCY),
        "Time per statement, in ms for each event": _statements(row),
        hardware.TITLE: Table(columns(["arm"], hardware.LABELS), hardware.rows_of(row)),
        "Work per operation": _metrics(row, metrics.Topic.SERVER),
        "Peak memory of the backend": _metrics(row, metrics.Topic.MEMORY),
    }
    yield from (Heading(title, [table]) for title, table in tables.items() if table.rows)
    if may_show_first_images(row, row.results):
        yield Paragraph(_FIRST_TOUCH, "note")
    if plans := list(_plans(row)):
        yield Heading("Plans", [Facts(plans, "code")])


def section(context: Context) -> Iterator[Block]:
    report = context.report
    for row in report.tests:
        blocks = list(_blocks(report, row))
        yield Heading(row_name(report, row), blocks, "closed", list(_badges(row)))
    yield hardware.legend(report)
