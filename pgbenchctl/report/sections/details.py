"""This section gives each test one place on the page, with all that is known about it."""

from collections.abc import Iterator

from pgbenchctl.analysis import metrics
from pgbenchctl.analysis.cycles import may_show_first_images
from pgbenchctl.analysis.differences import has_new_plan
from pgbenchctl.analysis.digest import Digest, Outcome, main_pairs
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import caveats, changes, commands
from pgbenchctl.report.charts import rounds
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Colour,
    Command,
    Facts,
    Heading,
    Paragraph,
    Row,
    Table,
    columns,
)
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import figure_text, row_name
from pgbenchctl.report.sections import hardware, why, windows

# The places of so many tests start open.
_MOST_OPEN = 3
_FIRST_TOUCH = (
    "The WAL here is mostly full-page images. In short rounds those are of each page's first "
    "change, and the WAL and disk figures are not those of a long run."
)


def _badges(report: Report, row: TestRow) -> Iterator[Cell]:
    findings: dict[str, list[Cell]] = {}
    for index, base in report.pairs():
        cell, result = changes.finding(row, index, base), row.results[index]
        if len(report.pairs()) == 1 and result.is_shown_to_differ:
            words = changes.in_words(result.ratio or 1, row.is_read_as_time)
            cell = Cell(f"{words}, small" if result.is_small else words, colour=cell.colour)
        findings.setdefault(cell.text, []).append(cell)
    for text, cells in findings.items():
        count = f" on {len(cells)}" if len(report.pairs()) > 1 else ""
        yield Cell(text + count, colour=cells[0].colour or Colour.GREY)
    if not report.pairs() and row.results[0].error:
        yield Cell("failed", colour=Verdict.FAILED)
    if any(has_new_plan(row.results[index], row.results[base]) for index, base in report.pairs()):
        yield Cell("new plan", colour=Colour.YELLOW)


def _speed(report: Report, row: TestRow) -> Table:
    bases, rows = dict(report.pairs()), []
    for index, result in enumerate(row.results):
        cells: list[Cell | str] = [result.arm, changes.value_cell(row, result)]
        if index in bases:
            cells += changes.cells_of_test(row, index, bases[index])
        elif bases:
            cells += ["base", "", "failed" if result.error else ""]
        rows.append(Row(*cells))
    header = columns(["server"], [changes.shown_unit(row)])
    return Table([*header, *changes.COLUMNS] if bases else header, rows)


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
    return Table(columns(["server"], (metric.label for metric in known)), rows if known else [])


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
            f"{'every server' if len(arms) == len(row.results) else ', '.join(arms)}: {plans}"
            for plans, arms in arms_by_plans.items()
        )
        yield statement, "\n".join(lines)


def _findings(context: Context, row: TestRow) -> Iterator[Block]:
    report = context.report
    for result in row.results:
        if result.error:
            yield Paragraph(f"{result.arm} failed: {result.error}", "error")
        if result.pattern:
            yield Paragraph(f"{result.arm}: {result.pattern}", "note")
    yield from (Paragraph(note, "warning") for note in caveats.notes_on(report, row))
    observed = [result for result in row.results if why.own_observations(result)]
    for result in observed:
        title = f"{why.TITLE} on {result.arm}" if len(report.pairs()) > 1 else why.TITLE
        yield Bullets(title, why.own_observations(result))
    if any(result.value for result in observed) and (words := commands.explain(context, row)):
        yield Command(words)


def _measurements(row: TestRow) -> Iterator[Block]:
    tables = {
        "Latency, in ms": _metrics(row, metrics.Topic.LATENCY),
        "Time per statement, in ms for each event": _statements(row),
        hardware.TITLE: Table(columns(["server"], hardware.LABELS), hardware.rows_of(row)),
        "Work per operation": _metrics(row, metrics.Topic.SERVER),
        "Peak memory of the backend": _metrics(row, metrics.Topic.MEMORY),
    }
    yield from (Heading(title, [table]) for title, table in tables.items() if table.rows)
    if may_show_first_images(row, row.results):
        yield Paragraph(_FIRST_TOUCH, "note")
    if plans := list(_plans(row)):
        yield Heading("Plans", [Facts(plans, "code")])


def _place(context: Context, row: TestRow, is_open: bool) -> Heading:
    report, blocks = context.report, list[Block]()
    if description := context.engine.describe(report, row):
        blocks.append(Paragraph(description))
    if row.sql:
        blocks.append(Paragraph(row.sql, "code"))
    timelines: list[Chart] = [
        *context.engine.timelines(context, row),
        *windows.charts(context, row),
    ]
    blocks += [_speed(report, row), *_findings(context, row)]
    if timelines:
        blocks.append(Heading(windows.TITLE, timelines))
    if by_round := list(rounds.charts(context, row)):
        blocks.append(Heading("By round", by_round))
    blocks += _measurements(row)
    name, badges = row_name(report, row), list(_badges(report, row))
    return Heading(name, blocks, "open" if is_open else "closed", badges, context.anchor(row))


def section(context: Context) -> Iterator[Block]:
    report = context.report
    digest = Digest(report, main_pairs(report))
    outcomes = (Outcome.FAILED, Outcome.OTHER_RESULT, Outcome.SLOWER, Outcome.FASTER)
    leading = [entry.row for outcome in outcomes for entry in digest.tests(outcome)]
    leading += [own.row for own in digest.tests(Outcome.UNDECIDED) if own.result.is_large]
    opened = report.tests if len(report.tests) <= _MOST_OPEN else leading[:_MOST_OPEN]
    for row in report.tests:
        yield _place(context, row, any(row is own for own in opened))
    if any(why.own_observations(result) for result in report.results()):
        yield Paragraph("What else changed shows where to look, and proves no cause.", "note")
    yield hardware.legend(report)
