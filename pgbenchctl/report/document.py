"""A document is a report before it is laid out: headings, paragraphs, lists, tables and charts.

The sections build a document and the formats render it, so neither knows the other.
"""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal

from pgbenchctl.model.codec import TextEnum
from pgbenchctl.model.verdict import Verdict

# A tone says how a block's text is set off. The page's style sheet has a class for each.
Tone = Literal["plain", "note", "code", "warning", "error", "summary"]


class Medium(Flag):
    """A Medium is one of the formats in which people read a document."""

    TEXT = auto()
    MARKDOWN = auto()
    PAGE = auto()
    WORKBOOK = auto()
    PLAIN = TEXT | MARKDOWN
    ALL = TEXT | MARKDOWN | PAGE | WORKBOOK


class Colour(TextEnum):
    RED = "red"
    GREEN = "green"
    BLUE = "blue"
    YELLOW = "yellow"
    GREY = "grey"
    # This is for a change that is shown, but small.
    MUTED = "muted"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    # A workbook stores this number in place of the text, and the page sorts by it.
    number: float | None = None
    colour: Colour | Verdict | None = None
    # This follows the text, to catch the eye.
    marker: str = ""
    # On the page, the text leads to the heading with this anchor.
    link: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    # Label columns come first, and name the row. Figures are aligned right, and words left.
    kind: Literal["label", "figure", "words"] = "figure"
    # An optional column is left out on a phone, and is grey in a workbook.
    optional: bool = False
    # Plain text gives the column this many characters, or else fits it to its cells.
    width: int | None = None
    # Plain text puts this many spaces after the column.
    gap: int = 2
    # Plain text narrows this column until the table fits. Longer names then stand above their rows.
    shrinks: bool = False


class Row:
    """A Row has a cell for each column, but a group row has only the title of the rows below it."""

    def __init__(self, *cells: Cell | str, kind: Literal["plain", "group", "total"] = "plain"):
        self.cells = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.kind = kind


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]
    note: str = ""

    @property
    def label_count(self) -> int:
        return sum(column.kind == "label" for column in self.columns)


def columns(labels: list[str], figures: Iterable[str]) -> list[Column]:
    """Return the columns of an ordinary table, which has labels and then figures."""
    first = [Column(title, "label", gap=1) for title in labels[:-1]]
    return [*first, Column(labels[-1], "label"), *map(Column, figures)]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Line:
    """A Line has a label, and then pieces of text or the words of a command."""

    label: str
    # A piece that is a line break separates two items, where the format has room for that.
    pieces: Sequence[Cell] = ()
    colour: Colour | Verdict | None = None
    command: Sequence[str] = ()

    def items(self) -> list[str]:
        """Return the line's text, split at its line breaks."""
        items = [""]
        for piece in self.pieces:
            if piece.text == "\n":
                items.append("")
            else:
                items[-1] += piece.text
        return items

    def text(self, line_break: str) -> str:
        return shlex.join(self.command) or line_break.join(self.items())


@dataclass(frozen=True)
class Lines:
    lines: list[Line]


@dataclass(frozen=True)
class Command:
    words: Sequence[str]

    @property
    def text(self) -> str:
        return shlex.join(self.words)


@dataclass(frozen=True)
class Download:
    """A Download is a file that the reader can save, byte for byte. Only the page has it."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Verbatim:
    """Verbatim text keeps its lines and spaces, as a plan or a file needs."""

    text: str


@dataclass(frozen=True)
class Bullets:
    title: str
    items: list[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Facts:
    """Facts is a list in which each item is a label and its text."""

    items: list[tuple[str, str]]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Chart:
    """A Chart is a drawing, which only the page shows."""

    name: str
    svg: str
    # A phone shows this version, if `svg` is too wide for it.
    narrow_svg: str | None = None


@dataclass(frozen=True)
class SheetChart:
    """A SheetChart tells a spreadsheet how to draw ratios from a table. Only a workbook has it."""

    title: str
    # This names the section that consists of the table. Its first column names the bars.
    section: str
    rows: range
    # By the column of each series, this is the first of the two with its error bars, if it has any.
    series: dict[int, int | None]
    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Heading:
    text: str
    blocks: Sequence["Block"]
    # With a fold, the reader of the page can show and hide the blocks.
    fold: Literal["open", "closed"] | None = None
    # Only the page shows badges, and only it has links to anchors.
    badges: Sequence[Cell] = ()
    anchor: str = ""


Block = (
    Heading
    | Paragraph
    | Lines
    | Command
    | Verbatim
    | Download
    | Bullets
    | Facts
    | Table
    | Chart
    | SheetChart
)


@dataclass(frozen=True)
class Document:
    title: str
    # Each is a part of the page or a sheet of the workbook. Text and Markdown leave the names out.
    sections: dict[str, list[Block]]
    # The page shows this in large type, under the title.
    headline: str = ""
    # This tells the document from the others on the same page.
    scope: str = ""

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections.values() for block in section]
