"""This module renders a document as plain text that survives a mail program."""

import shlex
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import document
from pgbenchctl.terminal import painted

WIDTH = 72
LABEL_WIDTH = 12
_NARROWEST_NAMES = 14
_STYLES: dict[str | None, str] = {
    Verdict.SLOWER: "bold red",
    Verdict.FAILED: "bold red",
    Verdict.FASTER: "bold blue",
    Verdict.EQUIVALENT: "green",
    document.Colour.RED: "red",
    document.Colour.GREEN: "green",
    document.Colour.BLUE: "blue",
    document.Colour.YELLOW: "bold yellow",
}
# A painter returns a text in a style, or as it is where there is no colour.
_Painter = Callable[[str, str], str]


def wrap(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _spaced(parts: Iterable[list[str]]) -> list[str]:
    """Join the parts, with an empty line between each two."""
    return [line for part in parts if part for line in ("", *part)][1:]


def _text(row: document.Row, index: int) -> str:
    cell = row.cells[index]
    indent = "  " if row.kind == "total" and index == 0 else ""
    return f"{indent}{cell.text} {cell.marker}" if cell.marker else indent + cell.text


class _Layout:
    """A Layout fits a table into the width of a mail."""

    def __init__(self, table: document.Table, paint: _Painter) -> None:
        self._table, self._paint = table, paint
        self._rows = [document.Row(*(column.title for column in table.columns)), *table.rows]
        body = [row for row in self._rows if row.kind != "group"]
        self._widths = [
            column.width or max(len(_text(row, index)) for row in body)
            for index, column in enumerate(table.columns)
        ]
        if table.columns[0].shrinks:
            excess = self._width(range(len(self._widths))) - WIDTH
            self._widths[0] = min(self._widths[0], max(_NARROWEST_NAMES, self._widths[0] - excess))

    def _width(self, indexes: Sequence[int]) -> int:
        gaps = (self._table.columns[index].gap for index in indexes[:-1])
        return sum(self._widths[index] for index in indexes) + sum(gaps)

    def _parts(self) -> list[list[int]]:
        """Split the columns into parts that fit. Each part repeats the labels."""
        indexes = list(range(len(self._widths)))
        count = self._table.label_count
        parts = [indexes[: count + 1]]
        for index in indexes[count + 1 :]:
            if self._width([*parts[-1], index]) > WIDTH:
                parts.append(indexes[:count])
            parts[-1].append(index)
        return parts

    def _cell(self, row: document.Row, index: int, text: str) -> str:
        column = self._table.columns[index]
        padding = " " * (self._widths[index] - len(text))
        text = self._paint(text, _STYLES.get(row.cells[index].colour, ""))
        return (padding + text if column.kind == "figure" else text + padding) + " " * column.gap

    def _row(self, row: document.Row, indexes: list[int]) -> Iterator[str]:
        if row.kind == "group":
            yield from ["", *wrap(row.cells[0].text, "-- ", "   ")]
            return
        texts = {index: _text(row, index) for index in indexes}
        if len(texts[0]) > self._widths[0]:
            # A long name stands above its figures.
            yield from wrap(texts[0], rest="  ")
            texts[0] = ""
        yield "".join(self._cell(row, index, text) for index, text in texts.items()).rstrip()

    def lines(self) -> list[str]:
        parts = [
            [line for row in self._rows for line in self._row(row, indexes)]
            for indexes in self._parts()
        ]
        return _spaced([*parts, wrap(self._table.note)])


def _command(words: Sequence[str], first: str = "") -> list[str]:
    """Wrap a command so that a shell still reads it, with each flag beside its value."""
    pieces: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        if previous.startswith("-") and not word.startswith("-"):
            pieces[-1] += f" {shlex.quote(word)}"
        else:
            pieces.append(shlex.quote(word))
    lines, indent = [first + pieces[0]], " " * (len(first) + 2)
    for place, piece in enumerate(pieces[1:], start=2):
        ending = "" if place == len(pieces) else " \\"
        if len(f"{lines[-1]} {piece}{ending}") <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines[-1] += " \\"
            # A long path gives up its indent, since it cannot be broken.
            lines.append((indent if len(indent + piece + ending) <= WIDTH else "  ") + piece)
    return lines


def _labelled(line: document.Line, paint: _Painter) -> list[str]:
    label = f"{line.label}:"
    first = f"{label} ".ljust(LABEL_WIDTH)
    rest = " " * len(first)
    if line.command:
        lines = _command(line.command, first)
    else:
        head, *items = line.items()
        lines = wrap(head, first, rest) + [own for item in items for own in wrap(item, rest, rest)]
    lines[0] = paint(label, _STYLES.get(line.colour, "bold")) + lines[0].removeprefix(label)
    return lines


def _lines(block: document.Block, paint: _Painter, nested: bool = False) -> Iterator[str]:
    match block:
        case document.Heading():
            yield from [*(paint(line, "bold") for line in wrap(block.text)), "=" * WIDTH]
            yield from _spaced(list(_lines(inner, paint, nested=True)) for inner in block.blocks)
        case document.Paragraph():
            yield from wrap(block.text)
        case document.Lines():
            for line in block.lines:
                yield from _labelled(line, paint)
        case document.Command():
            yield from _command(block.words)
        case document.Verbatim():
            yield from block.text.splitlines()
        case document.Bullets():
            indent = "   " if nested else ""
            yield from wrap(block.title, "-- " if nested else "", indent)
            for item in block.items:
                yield from wrap(item, f"{indent}- ", f"{indent}  ")
        case document.Facts():
            for label, text in block.items:
                yield from wrap(text, f"{label}: ".ljust(LABEL_WIDTH), " " * LABEL_WIDTH)
        case document.Table():
            yield from _Layout(block, paint).lines()


def render(content: document.Document, has_colour: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return painted(text, style) if has_colour and style else text

    head, blocks = [paint(line, "bold") for line in wrap(content.title)], list(content.blocks)
    if blocks and isinstance(blocks[0], document.Lines):
        # The opening follows its title at once, so that both fit in ten lines.
        head += _lines(blocks.pop(0), paint)
    return "\n".join(_spaced([head, *(list(_lines(block, paint)) for block in blocks)])) + "\n"
