"""This module builds the report of `history`."""

import itertools
import os
from collections.abc import Iterator

from pgbenchctl.analysis.history.model import History, Line, Point, Series, Step, Value
from pgbenchctl.model.codec import encode
from pgbenchctl.model.saved import distinct
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.charts import history as chart
from pgbenchctl.report.charts.canvas import NARROW, WIDE
from pgbenchctl.report.data import csv_text
from pgbenchctl.report.diagnostics.output import as_json, warning_list
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Column,
    Document,
    Facts,
    Heading,
    Paragraph,
    Row,
    Table,
    Verbatim,
)
from pgbenchctl.report.folders.output import rendered
from pgbenchctl.report.labels import ratio_text
from pgbenchctl.wording import counted, listed, signed, today, with_clients

_STEP_SIGN = "*"
_NOTE = (
    f"A ratio above 1 is faster than the base in its own run. {_STEP_SIGN} marks a step: a change "
    "beyond the intervals, corrected for the number of tests and runs."
)
_CSV_COLUMNS = (
    *("base", "workload", "variant", "test", "clients", "point", "run", "created", "arm"),
    *("version", "commit", "committed", "ratio", "interval_low", "interval_high", "verdict"),
    *("rounds", "step", "bisect"),
)
_MOST_CHARTS_UNFOLDED = 6


def _title(series: Series) -> str:
    variant = f", with {series.variant}" if series.variant else ""
    return f"{series.workload}, against {series.base}{variant}"


def _line_name(series: Series, line: Line | Step) -> str:
    has_several = len({own.clients for own in series.lines}) > 1
    return with_clients(line.name, line.clients) if has_several else line.name


def _day(point: Point) -> str:
    return (point.committed or point.created)[:10]


def _point_name(series: Series, place: int) -> str:
    point = series.points[place]
    commit = f" at {point.commit[:10]}" if point.commit else ""
    return f"#{place + 1} ({point.version}{commit}, {_day(point)})"


def _points_table(series: Series, folder: str) -> Table:
    rows = [
        Row(
            f"#{number}",
            point.version.partition(" ")[0],
            (point.commit or "")[:10],
            _day(point),
            os.path.relpath(point.path, folder) + (" (unfinished)" if point.provisional else ""),
        )
        for number, point in enumerate(series.points, start=1)
    ]
    header = [
        Column("", "label"),
        *(Column(own, "words") for own in ("version", "commit", "date", "run")),
    ]
    return Table(header, rows, "A date is that of the commit where it is known, or else the run's.")


def _steps_of(series: Series, line: Line) -> list[Step]:
    return [step for step in series.steps if (step.name, step.clients) == (line.name, line.clients)]


def _cell(value: Value | None, step: Step | None) -> Cell:
    if value and value.verdict == Verdict.FAILED:
        return Cell("failed", colour=Verdict.FAILED)
    text = ratio_text(value.ratio if value else None)
    if not step:
        return Cell(text)
    is_loss = step.ratio_after < step.ratio_before
    return Cell(_STEP_SIGN + text, colour=Verdict.SLOWER if is_loss else Verdict.FASTER)


def _ratios_table(series: Series) -> Table:
    rows = []
    for line in series.lines:
        steps = {step.at: step for step in _steps_of(series, line)}
        cells = (_cell(value, steps.get(place)) for place, value in enumerate(line.values))
        rows.append(Row(_line_name(series, line), *cells))
    header = [
        Column(
            "test", "label", width=min(29, max(4, *(len(row.cells[0].text) for row in rows))), gap=1
        )
    ]
    header += [Column(f"#{place + 1}", width=6, gap=1) for place in range(len(series.points))]
    return Table(header, rows, _NOTE)


def _step_blocks(series: Series) -> Iterator[Block]:
    """Yield the steps between each two points, with the command for the clearest of them."""
    for (before, at), group in itertools.groupby(series.steps, lambda own: (own.before, own.at)):
        steps = list(group)
        items = [
            f"{_line_name(series, step)}: {step.ratio_before:.3f} -> {step.ratio_after:.3f} "
            f"({signed(step.ratio_after / step.ratio_before)})"
            for step in steps
        ]
        title = f"A step from {_point_name(series, before)} to {_point_name(series, at)}"
        yield Bullets(title, items + steps[0].also_changed)
        if command := next((step.bisect for step in steps if step.bisect), None):
            if "$POSTGRES" in command:
                yield Paragraph("With POSTGRES set to a clone of PostgreSQL:", "note")
            yield Verbatim(command)
        else:
            yield Paragraph("There are no two commits and one test to bisect.", "note")


def _axis_labels(series: Series) -> list[str]:
    versions = [point.version.partition(" ")[0] for point in series.points]
    if len(set(versions)) == len(versions):
        return versions
    # The builds of one version go by their dates.
    repeated = {version for version in versions if versions.count(version) > 1}
    pairs = zip(versions, series.points, strict=True)
    return [_day(point) if version in repeated else version for version, point in pairs]


def _charts(series: Series) -> Iterator[Block]:
    labels = _axis_labels(series)
    subtitle = (
        f"Speed of PostgreSQL relative to {series.base}, on {series.workload}. Above 1 is faster."
    )
    level: list[Block] = []
    for line in series.lines:
        name, steps = _line_name(series, line), _steps_of(series, line)
        if steps or len(series.lines) == 1:
            drawings = (
                chart.draw(line, steps, labels, name, subtitle, own) for own in (WIDE, NARROW)
            )
            yield Chart(name, *drawings)
        else:
            level.append(Chart(name, chart.draw(line, steps, labels, name, subtitle, NARROW)))
    if level:
        is_few = len(level) <= _MOST_CHARTS_UNFOLDED
        yield Heading("Tests without a step", level, "open" if is_few else "closed")


def _sentence(series: Series) -> str:
    runs = counted(len({point.run for point in series.points}), "run")
    opening = f"On {_title(series)}, over {runs},"
    if not series.steps:
        compared = any(
            sum(bool(own and own.interval) for own in line.values) > 1 for line in series.lines
        )
        if compared:
            return f"{opening} no step was found."
        return f"{opening} too few ratios have intervals to show a step."
    places = listed(_point_name(series, step.at) for step in series.steps)
    return f"{opening} {listed(step.name for step in series.steps)} stepped, at {places}."


def _blocks(series: Series, folder: str, is_page: bool) -> list[Block]:
    tables = [_ratios_table(series), _points_table(series, folder)]
    if is_page:
        return [*_step_blocks(series), *_charts(series), *tables]
    return [Heading(_title(series), [*tables, *_step_blocks(series)])]


def _document(history: History, is_page: bool) -> Document:
    shown = [series for series in history.series if len(series.points) > 1] or history.series
    notes = warning_list("Notes", history.warnings)
    if alone := [own.points[0].path for own in history.series[len(shown) :]]:
        text = f"No other run has the base and workload of {listed(alone)}."
        notes.append(Paragraph(text, "note"))
    date = Facts([("Date", today())])
    summary: list[Block] = [Paragraph(_sentence(series), "summary") for series in shown]
    names = distinct([_title(series) for series in shown])
    sections = {
        name: _blocks(series, history.folder, is_page)
        for name, series in zip(names, shown, strict=True)
    }
    if is_page:
        sections = {"": [*summary, *notes, date], **sections}
    else:
        sections = {"": [*summary, date], **sections, "Notes": notes}
    return Document(f"History of {history.folder}", sections, "History")


def _records(series: Series) -> Iterator[dict[str, object]]:
    for line in series.lines:
        steps = {step.at: step for step in _steps_of(series, line)}
        for place, (point, value) in enumerate(zip(series.points, line.values, strict=True)):
            if not value:
                continue
            low, high = value.interval or (None, None)
            record = {**vars(series), **vars(point), **vars(value), "point": place}
            record |= {"test": line.name, "clients": line.clients}
            if step := steps.get(place):
                record |= {"step": step.ratio_after / step.ratio_before, "bisect": step.bisect}
            yield record | {"interval_low": low, "interval_high": high}


def render(history: History, format_name: str) -> str:
    if format_name == "json":
        return as_json(encode(history) | {"summary": list(map(_sentence, history.series))})
    if format_name == "csv":
        return csv_text(
            _CSV_COLUMNS, (own for series in history.series for own in _records(series))
        )
    return rendered(_document(history, is_page=format_name == "html"), format_name)
