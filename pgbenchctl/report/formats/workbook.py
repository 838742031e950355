"""This module renders documents as a workbook, with real numbers and native charts."""

import io
from collections.abc import Iterator

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Charts,
    Colour,
    ColumnChart,
    ColumnKind,
    Document,
    Facts,
    Heading,
    Paragraph,
    RowKind,
    Table,
    Tone,
    Verbatim,
)
from pgbenchctl.report.formats.sheet import Sheet

_HEADER = {"bold": True, "bottom": 1, "text_wrap": True, "bg_color": "#EEF1F4", "align": "center"}
_TONES: dict[Tone, dict[str, object]] = {
    Tone.SUMMARY: {"bold": True},
    Tone.WARNING: {"bg_color": "#FFF8E6"},
    Tone.ERROR: {"bg_color": "#FDEADF"},
}
_FILLS = {
    Verdict.SLOWER: "#FDEADF",
    Verdict.FAILED: "#FDEADF",
    Verdict.FASTER: "#E0EFF9",
    Colour.RED: "#F9C4BD",
    Colour.GREEN: "#C5EBC9",
    Colour.BLUE: "#C6E3F8",
    Colour.YELLOW: "#FBEEA6",
    Colour.GREY: "#D5D8DC",
}
_MUTED = "#6B7480"
# Light and dark take turns, so that neighbours differ without colour.
_SERIES = ("#4A9AD0", "#F8D080", "#2A9070", "#C0E2F8", "#D0601A", "#DDE2E8", "#7A8490", "#F0C5DD")
_MOST_SERIES = 255
_CHART_ROWS = 30
# A chart covers the columns before this one, and its figures begin here.
_CHART_DATA_COLUMN = 15


def _flattened(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Heading):
            yield from _flattened(block.blocks)


def _widths(blocks: list[Block]) -> list[int]:
    if any(isinstance(block, Charts) for block in blocks):
        return [9]
    tables = [block for block in blocks if isinstance(block, Table)]
    if not tables:
        return [12, 120, 9]
    labels = [row.cells[: table.label_count] for table in tables for row in table.rows]
    widths = [14] * (max(table.label_count for table in tables) + 1)
    for cells in labels:
        for index, cell in enumerate(cells):
            widths[index] = max(widths[index], min(60, len(cell.text) + 2))
    return widths


def _table(sheet: Sheet, table: Table) -> None:
    if sheet.row == 0:
        sheet.cells.freeze_panes(1, table.label_count)
    sheet.add_row([column.title for column in table.columns], **_HEADER)
    for row in table.rows:
        for index, cell in enumerate(row.cells):
            style: dict[str, object] = {"bold": row.kind is not RowKind.PLAIN}
            if cell.colour in _FILLS:
                style["bg_color"] = _FILLS[cell.colour]
            if table.columns[index].kind is ColumnKind.WORDS:
                style["indent"] = 1
            sheet.put(sheet.row, index, cell.text if cell.number is None else cell.number, **style)
        sheet.row += 1
    if table.note:
        sheet.add_row([table.note], font_color=_MUTED)
    sheet.row += 1


def _chart(sheet: Sheet, source: ColumnChart) -> None:
    top = sheet.row
    first, last = top + 2, top + 1 + len(source.categories)

    def write_column(column: int, title: str, values: list[str] | list[float | None]) -> str:
        """Write figures beside the chart, and return a reference to them."""
        for row, value in enumerate([title, *values], start=top + 1):
            sheet.put(row, column, value, num_format="0.000", font_color=_MUTED)
        return f"='{sheet.name}'!{xl_range_abs(first, column, last, column)}"

    chart = sheet.book.add_chart({"type": "column"})
    categories = write_column(_CHART_DATA_COLUMN, "", source.categories)
    for number, series in enumerate(source.series[:_MOST_SERIES]):
        column = _CHART_DATA_COLUMN + 1 + 3 * number
        options = {
            "name": [sheet.name, top + 1, column],
            "categories": categories,
            "values": write_column(column, series.name, series.values),
            "fill": {"color": _SERIES[number % len(_SERIES)]},
            "border": {"color": "#333B45", "width": 0.25},
            "gap": 80,
        }
        if any(series.intervals):
            # Error bars need distances, and not the ends of the interval.
            points = list(zip(series.values, series.intervals, strict=True))
            below = [value - ends[0] if value and ends else None for value, ends in points]
            above = [ends[1] - value if value and ends else None for value, ends in points]
            options["y_error_bars"] = {
                "type": "custom",
                "line": {"color": "#000000"},
                "minus_values": write_column(column + 1, "bar below", below),
                "plus_values": write_column(column + 2, "bar above", above),
            }
        chart.add_series(options)
    # The title goes through a cell. Given directly, one that looks like a reference becomes one.
    sheet.put(top, 0, source.title, font_color=_MUTED)
    chart.set_title({"name": [sheet.name, top, 0], "name_font": {"size": 11}})
    chart.set_y_axis(
        {
            "name": source.axis_title,
            "name_font": {"size": 9, "bold": False},
            "min": source.low,
            "max": source.high,
            "major_unit": source.step,
            "crossing": 1,
            "num_format": "0.00" if source.step >= 0.01 else "0.000",
            "major_gridlines": {"visible": True, "line": {"color": "#DDE2E8"}},
        }
    )
    chart.set_x_axis({"label_position": "low", "line": {"color": "#000000", "width": 1.5}})
    chart.set_legend({"position": "bottom"})
    chart.set_size({"width": 960, "height": 20 * (_CHART_ROWS - 2)})
    sheet.cells.insert_chart(top + 1, 0, chart)
    sheet.row = max(top + _CHART_ROWS, last + 2)


def _charts(sheet: Sheet, block: Charts) -> None:
    starts = []
    for chart in block.charts:
        if chart.native:
            starts.append(sheet.row)
            _chart(sheet, chart.native)
    sheet.cells.hide_gridlines(2)
    sheet.cells.set_h_pagebreaks(starts[1:])
    sheet.cells.print_area(0, 0, sheet.row, _CHART_DATA_COLUMN - 1)


def _add_sheet(book: Workbook, name: str, blocks: list[Block]) -> None:
    sheet = Sheet(book, name, _widths(blocks))
    # Beside tables or charts, the columns are too narrow to wrap text in.
    wraps = not any(isinstance(block, Table | Charts) for block in blocks)

    def add_text(label: str, text: str, tone: Tone = Tone.PLAIN) -> None:
        sheet.add_row([label, text], text_wrap=wraps, valign="top", **_TONES.get(tone, {}))

    for block in blocks:
        match block:
            case Heading():
                sheet.add_row([block.text], bold=True, font_size=12)
            case Paragraph():
                add_text("", block.text, block.tone)
            case Verbatim():
                add_text("", block.text)
            case Bullets():
                add_text("", block.title, Tone.SUMMARY)
                for item in block.items:
                    add_text("", item, block.tone)
            case Facts():
                for label, text in block.items:
                    add_text(label, text)
            case Table():
                _table(sheet, block)
            case Charts():
                _charts(sheet, block)


def render(documents: list[Document]) -> bytes:
    output = io.BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        for number, document in enumerate(documents, start=1):
            suffix = f" {number}" if number > 1 else ""
            for section in document.sections:
                blocks = section.blocks
                if section is document.sections[0]:
                    blocks = [Heading(document.title, blocks)]
                _add_sheet(book, section.name + suffix, list(_flattened(blocks)))
    return output.getvalue()
