"""This module renders documents as a workbook, with real numbers and native charts.

Text stays text, whatever it looks like.
"""

import io
import math
import re
from collections.abc import Iterable

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.utility import xl_range_abs

from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import document

_HEADER = {"bold": True, "bottom": 1, "text_wrap": True, "bg_color": "#EEF1F4", "align": "center"}
_MUTED: dict[str, object] = {"font_color": "#6B7480"}
# These are the styles of the tones of text, and of the colours of cells.
_STYLES: dict[str | None, dict[str, object]] = {
    "summary": {"bold": True},
    "warning": {"bg_color": "#FFF8E6"},
    "error": {"bg_color": "#FDEADF"},
    Verdict.SLOWER: {"bg_color": "#FDEADF"},
    Verdict.FAILED: {"bg_color": "#FDEADF"},
    Verdict.FASTER: {"bg_color": "#E0EFF9"},
}
# Light and dark take turns, so that neighbours differ without colour.
_SERIES = ("#4A9AD0", "#F8D080", "#2A9070", "#C0E2F8", "#D0601A", "#DDE2E8", "#7A8490", "#F0C5DD")
_CHART_ROWS = 30
# Widths are counted in digits, and a character of text can take this many.
_CHARACTER = 1.25
_NARROWEST, _WIDEST, _PROSE_WIDTH = 14, 100, 120
# These are Excel's limits.
_MOST_SERIES, _MOST_CHARACTERS, _TALLEST_ROW = 255, 32_767, 409
_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """Return as much of the text as a cell can hold, in a form that Excel takes literally."""
    text = _FORBIDDEN.sub("\ufffd", text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for rich text, and not escape it.
        text += " "
    # Excel counts in UTF-16.
    raw = text.encode("utf-16-le")
    if len(raw) > 2 * _MOST_CHARACTERS:
        return raw[: 2 * _MOST_CHARACTERS - 2].decode("utf-16-le", "ignore") + "…"
    return text


def _number_format(value: float) -> str:
    if value >= 1000 or value == int(value):
        return "#,##0"
    return "0.000" if value >= 0.01 else "0.00E+00"


class _Sheet:
    """A Sheet is filled from the top. `_row` is the first row that is still free."""

    def __init__(self, book: Workbook, name: str, suffix: str) -> None:
        """Add the sheet to the book. The suffix ends the names of all sheets of one document."""
        self._book, self._suffix, self._sheet = book, suffix, book.add_worksheet(name + suffix)
        self._row = 0
        self._formats: dict[str, Format] = {}
        self._page_breaks: list[int] = []
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)

    def _format(self, **style: object) -> Format:
        if (key := repr(style)) not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "top", **style})
        return self._formats[key]

    def _put(self, column: int, value: str | float, **style: object) -> None:
        if isinstance(value, str):
            self._sheet.write_string(self._row, column, plain(value), self._format(**style))
        elif math.isfinite(value):
            number_format = self._format(num_format=_number_format(value), **style)
            self._sheet.write_number(self._row, column, value, number_format)

    def _end_row(self, texts: Iterable[str], widths: Iterable[int]) -> None:
        # Not every spreadsheet fits a row to its text on opening.
        lines = max(
            len(text) * _CHARACTER / width for text, width in zip(texts, widths, strict=False)
        )
        self._sheet.set_row(self._row, min(_TALLEST_ROW, 15 * int(lines + 1) + 2))
        self._row += 1

    def _text(self, text: str, tone: document.Tone = "plain", label: str = "") -> None:
        self._sheet.set_column(0, 0, _NARROWEST)
        self._sheet.set_column(1, 1, _PROSE_WIDTH)
        if label:
            self._put(0, label)
        self._put(1, text, text_wrap=True, **_STYLES.get(tone, {}))
        self._end_row([text], [_PROSE_WIDTH])

    def _table(self, table: document.Table) -> None:
        if self._row == 0:
            self._sheet.freeze_panes(1, table.label_count)
        widths = [_NARROWEST] * len(table.columns)
        for row in table.rows:
            for index, cell in enumerate(row.cells):
                widths[index] = max(
                    widths[index], min(_WIDEST, int(len(cell.text) * _CHARACTER) + 2)
                )
        for index, column in enumerate(table.columns):
            self._sheet.set_column(index, index, widths[index])
            self._put(index, column.title, **_HEADER)
        self._end_row((column.title for column in table.columns), widths)
        for row in table.rows:
            for index, (cell, column) in enumerate(zip(row.cells, table.columns, strict=False)):
                style = _MUTED if column.optional else _STYLES.get(cell.colour, {})
                if column.kind == "words":
                    style = {"align": "left", "indent": 1, **style}
                if (value := cell.text if cell.number is None else cell.number) != "":
                    self._put(index, value, text_wrap=True, bold=row.kind != "plain", **style)
            self._end_row((cell.text for cell in row.cells), widths)
        if table.note:
            self._put(0, table.note, **_MUTED)
        self._row += 2

    def _chart(self, source: document.SheetChart) -> None:
        table = source.section + self._suffix

        def cells(column: int) -> str:
            # The table's header takes the first row.
            area = xl_range_abs(source.rows[0] + 1, column, source.rows[-1] + 1, column)
            return f"='{table}'!{area}"

        chart = self._book.add_chart({"type": "column"})
        for number, (column, bars) in enumerate(list(source.series.items())[:_MOST_SERIES]):
            series = {
                "name": [table, 0, column],
                "categories": cells(0),
                "values": cells(column),
                "fill": {"color": _SERIES[number % len(_SERIES)]},
                "border": {"color": "#333B45", "width": 0.25},
                "gap": 80,
            }
            if bars:
                lengths = {"minus_values": cells(bars), "plus_values": cells(bars + 1)}
                series["y_error_bars"] = {"type": "custom", "line": {"color": "#000000"}, **lengths}
            chart.add_series(series)
        # The title goes through a cell. Given directly, one that looks like a reference is one.
        self._put(0, source.title, **_MUTED)
        chart.set_title({"name": [self._sheet.name, self._row, 0], "name_font": {"size": 11}})
        chart.set_y_axis(
            {
                "name": "above 1 is faster; the axis does not start at 0",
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
        self._sheet.insert_chart(self._row + 1, 0, chart)
        self._sheet.hide_gridlines(2)
        self._row += _CHART_ROWS
        self._page_breaks.append(self._row)
        self._sheet.set_h_pagebreaks(self._page_breaks[:-1])

    def add(self, blocks: Iterable[document.Block]) -> None:
        for block in blocks:
            match block:
                case document.Heading(text, inner):
                    self._put(0, text, bold=True, font_size=12)
                    self._row += 1
                    self.add(inner)
                case document.Paragraph(text, tone):
                    self._text(text, tone)
                case document.Lines(lines):
                    for line in lines:
                        self._text(line.text("; "), label=line.label)
                case document.Verbatim() | document.Command():
                    self._text(block.text)
                case document.Bullets(title, items, tone):
                    self._text(title, "summary")
                    for item in items:
                        self._text(item, tone)
                case document.Facts(facts):
                    for label, text in facts:
                        self._text(text, label=label)
                case document.Table():
                    self._table(block)
                case document.SheetChart():
                    self._chart(block)


def render(documents: list[document.Document]) -> bytes:
    output = io.BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        for number, content in enumerate(documents, start=1):
            for place, (name, blocks) in enumerate(content.sections.items()):
                sheet = _Sheet(book, name, f" {number}" if number > 1 else "")
                sheet.add(blocks if place else [document.Heading(content.title, blocks)])
    return output.getvalue()
