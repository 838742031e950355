"""This module writes a worksheet's cells. Text stays text, whatever it looks like."""

import math
import re
from collections.abc import Sequence
from itertools import chain, repeat

from xlsxwriter import Workbook
from xlsxwriter.format import Format

Value = str | float | None
_MOST_CHARACTERS = 32_767
_TALLEST_ROW = 409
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


class Sheet:
    """A Sheet is filled from the top. `row` is the first row that is still free."""

    def __init__(self, book: Workbook, name: str, widths: Sequence[float]) -> None:
        """Add the sheet to the book. The last width is for all further columns."""
        self.book, self.name, self.cells = book, name, book.add_worksheet(name)
        self.row = 0
        self._widths = widths
        self._formats: dict[str, Format] = {}
        for column, width in enumerate(widths):
            self.cells.set_column(column, column if column < len(widths) - 1 else 200, width)
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)

    def put(self, row: int, column: int, value: Value, **style: object) -> None:
        if value is None or value == "" or not (isinstance(value, str) or math.isfinite(value)):
            return
        if not isinstance(value, str):
            style = {"num_format": _number_format(value), **style}
        if (key := repr(style)) not in self._formats:
            self._formats[key] = self.book.add_format(style)
        if isinstance(value, str):
            self.cells.write_string(row, column, plain(value), self._formats[key])
        else:
            self.cells.write_number(row, column, value, self._formats[key])

    def add_row(self, texts: Sequence[str], **style: object) -> None:
        for column, text in enumerate(texts):
            self.put(self.row, column, text, **style)
        if style.get("text_wrap"):
            # Not every spreadsheet fits a row to its text on opening.
            widths = chain(self._widths, repeat(self._widths[-1]))
            lines = max(
                len(text) * 1.25 / width for text, width in zip(texts, widths, strict=False)
            )
            self.cells.set_row(self.row, min(_TALLEST_ROW, 15 * math.ceil(lines) + 2))
        self.row += 1
