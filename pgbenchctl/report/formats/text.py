"""This module renders a document as plain text that survives a mail program."""

import textwrap
from collections.abc import Iterable, Iterator

from pgbenchctl.report import document

WIDTH = 72
_LABEL_WIDTH = 10


def wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _spaced(parts: Iterable[list[str]]) -> list[str]:
    """Join the parts, with an empty line between each two."""
    return [line for part in parts if part for line in ("", *part)][1:]


class _Layout:
    """A Layout fits a table into the width of a mail."""

    def __init__(self, table: document.Table) -> None:
        self._table = table
        self._rows = [document.Row(*(column.title for column in table.columns)), *table.rows]
        body = [row for row in self._rows if row.kind != "group"]
        self._widths = [
            column.width or max(len(row.cells[index].text) for row in body)
            for index, column in enumerate(table.columns)
        ]

    def _fits(self, indexes: list[int]) -> bool:
        gaps = (self._table.columns[index].gap for index in indexes[:-1])
        return sum(self._widths[index] for index in indexes) + sum(gaps) <= WIDTH

    def _parts(self) -> list[list[int]]:
        """Split the columns into parts that fit. Each part repeats the labels."""
        indexes = list(range(len(self._widths)))
        if not self._fits(indexes):
            indexes = [index for index in indexes if not self._table.columns[index].optional]
        count = self._table.label_count
        parts = [indexes[: count + 1]]
        for index in indexes[count + 1 :]:
            if not self._fits([*parts[-1], index]):
                parts.append(indexes[:count])
            parts[-1].append(index)
        return parts

    def _row(self, row: document.Row, indexes: list[int]) -> Iterator[str]:
        first, *others = row.cells
        if row.kind == "group":
            yield from ["", *wrap(first.text, "-- ", "   ")]
            return
        if row.kind == "total":
            first = document.Cell(f"  {first.text}")
        if len(first.text) > self._widths[0]:
            # A long name stands above its figures.
            yield from wrap(first.text, rest="  ")
            first = document.Cell()
        cells = list(zip([first, *others], self._table.columns, self._widths, strict=True))
        yield "".join(_padded(*cells[index]) for index in indexes).rstrip()

    def lines(self) -> list[str]:
        parts = [
            [line for row in self._rows for line in self._row(row, indexes)]
            for indexes in self._parts()
        ]
        return _spaced([*parts, wrap(self._table.note)])


def _padded(cell: document.Cell, column: document.Column, width: int) -> str:
    align = str.rjust if column.kind == "figure" else str.ljust
    return align(cell.text, width - len(cell.marker)) + cell.marker + " " * column.gap


def _lines(block: document.Block, nested: bool = False) -> Iterator[str]:
    match block:
        case document.Heading():
            yield from [*wrap(block.text), "=" * WIDTH]
            yield from _spaced(list(_lines(inner, nested=True)) for inner in block.blocks)
        case document.Paragraph():
            yield from wrap(block.text)
        case document.Verbatim():
            yield from block.text.splitlines()
        case document.Bullets():
            indent = "   " if nested else ""
            yield from wrap(block.title, "-- " if nested else "", indent)
            for item in block.items:
                yield from wrap(item, f"{indent}- ", f"{indent}  ")
        case document.Facts():
            for label, text in block.items:
                yield from wrap(text, f"{label}: ".ljust(_LABEL_WIDTH), " " * _LABEL_WIDTH)
        case document.Table():
            yield from _Layout(block).lines()


def render(content: document.Document) -> str:
    blocks = (list(_lines(block)) for block in content.blocks)
    return "\n".join(_spaced([wrap(content.title), *blocks])) + "\n"
