"""This module renders a document as Markdown, for an issue or a pull request."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from pgbenchctl.report import document

# An underscore inside a word is no markup, and test and setting names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[+-](?= )")
_EMPHASIS = {"plain": "", "group": "**", "total": "*"}


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], " ".join(text.split()))


def _code(text: str) -> str:
    """Return the text as inline code, between more backticks than it has in a row."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{ticks}{space}{' '.join(text.splitlines())}{space}{ticks}"


def _row(row: document.Row, length: int) -> str:
    texts = [""] * length
    for index, cell in enumerate(row.cells):
        texts[index] = _escaped(cell.text) + (f" `{cell.marker}`" if cell.marker else "")
    texts[0] = _EMPHASIS[row.kind] + texts[0] + _EMPHASIS[row.kind]
    return f"| {' | '.join(texts)} |"


def _table(table: document.Table) -> Iterator[str]:
    length = len(table.columns)
    rules = ("--:" if column.kind == "figure" else "---" for column in table.columns)
    yield from ["", _row(document.Row(*(column.title for column in table.columns)), length)]
    yield f"|{'|'.join(rules)}|"
    yield from (_row(row, length) for row in table.rows)
    if table.note:
        yield from ["", _escaped(table.note)]


def _lines(blocks: Sequence[document.Block], nested: bool = False) -> Iterator[str]:
    for previous, block in zip([None, *blocks], blocks, strict=False):
        match block:
            case document.Heading():
                yield from ["", f"### {_escaped(block.text)}", *_lines(block.blocks, nested=True)]
            case document.Paragraph():
                yield from ["", ("> " if block.tone == "summary" else "") + _escaped(block.text)]
            case document.Lines():
                yield ""
                for line in block.lines:
                    text = _code(line.text("")) if line.command else _escaped(line.text("; "))
                    yield f"- **{_escaped(line.label)}:** {text}"
            case document.Verbatim() | document.Command():
                yield from ["", textwrap.indent(block.text, "    ")]
            case document.Bullets() if nested:
                # Under a heading, neighbouring lists are the items of one outer list.
                if not isinstance(previous, document.Bullets):
                    yield ""
                yield f"- **{_escaped(block.title)}**"
                yield from (f"  - {_escaped(item)}" for item in block.items)
            case document.Bullets():
                yield from ["", f"### {_escaped(block.title)}", ""]
                yield from (f"- {_escaped(item)}" for item in block.items)
            case document.Facts():
                yield ""
                for label, text in block.items:
                    yield f"- **{_escaped(label)}:** {_escaped(text)}"
            case document.Table():
                yield from _table(block)


def render(content: document.Document) -> str:
    return "\n".join([f"## {_escaped(content.title)}", *_lines(content.blocks), ""])
