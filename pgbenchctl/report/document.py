"""A document is a report before it is laid out: headings, paragraphs, lists, tables and charts.

The sections build a document and the formats render it, so neither knows the other.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, Flag, auto

from pgbenchctl.model.codec import TextEnum
from pgbenchctl.model.verdict import Verdict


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


@dataclass(frozen=True)
class Cell:
    text: str = ""
    # A workbook stores this number in place of the text.
    number: float | None = None
    colour: Colour | Verdict | None = None
    # This follows the text, to catch the eye.
    marker: str = ""


class ColumnKind(TextEnum):
    # Label columns come first, and name the row.
    LABEL = "label"
    FIGURE = "figure"
    WORDS = "words"


@dataclass(frozen=True)
class Column:
    title: str
    kind: ColumnKind = ColumnKind.FIGURE
    # An optional column is left out where the table would be too wide with it.
    optional: bool = False
    # Plain text gives the column this many characters, or else fits it to its cells.
    width: int | None = None
    # Plain text puts this many spaces after the column.
    gap: int = 2


class RowKind(TextEnum):
    PLAIN = "plain"
    # A group row has one cell, which is the title of the rows below it.
    GROUP = "group"
    # A total sums up the rows above it.
    TOTAL = "total"


class Row:
    def __init__(self, *cells: Cell | str, kind: RowKind = RowKind.PLAIN) -> None:
        self.cells = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.kind = kind


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]
    note: str = ""

    @property
    def label_count(self) -> int:
        return sum(column.kind is ColumnKind.LABEL for column in self.columns)


def columns(labels: list[str], figures: Iterable[str]) -> list[Column]:
    """Return the columns of an ordinary table, which has labels and then figures."""
    first = [Column(title, ColumnKind.LABEL, gap=1) for title in labels[:-1]]
    return [*first, Column(labels[-1], ColumnKind.LABEL), *map(Column, figures)]


class Tone(TextEnum):
    PLAIN = "plain"
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"
    SUMMARY = "summary"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = Tone.PLAIN
    # Only the page shows badges.
    badges: list[Cell] = field(default_factory=list)


@dataclass(frozen=True)
class Verbatim:
    """Verbatim text keeps its lines and spaces, as a command or a file needs."""

    text: str


@dataclass(frozen=True)
class Bullets:
    title: str
    items: list[str]
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Facts:
    """Facts is a list in which each item is a label and its text."""

    items: list[tuple[str, str]]


@dataclass(frozen=True)
class Series:
    name: str
    values: list[float | None]
    intervals: list[tuple[float, float] | None]


@dataclass(frozen=True)
class ColumnChart:
    """A ColumnChart holds ratios, from which a spreadsheet draws a chart of its own."""

    title: str
    categories: list[str]
    series: list[Series]
    axis_title: str
    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Chart:
    name: str
    svg: str
    # A phone shows this version, if `svg` is too wide for it.
    narrow_svg: str | None = None
    # A workbook shows only the charts that have this version.
    native: ColumnChart | None = None


@dataclass(frozen=True)
class Charts:
    """Charts stand side by side if they fit. Text and Markdown leave them out."""

    charts: list[Chart]


class Fold(Enum):
    """A Fold says whether the reader of the page can hide what is under a heading."""

    NEVER = auto()
    OPEN = auto()
    CLOSED = auto()


@dataclass(frozen=True)
class Heading:
    text: str
    blocks: list["Block"]
    fold: Fold = Fold.NEVER
    badges: list[Cell] = field(default_factory=list)


Block = Heading | Paragraph | Verbatim | Bullets | Facts | Table | Charts


@dataclass(frozen=True)
class Section:
    """A Section is a part of the page or a sheet of the workbook, and goes by its name there.

    Text and Markdown show only its blocks.
    """

    name: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section]
    # The page shows this in large type, under the title.
    headline: str = ""
    # This tells the document from the others on the same page.
    scope: str = ""

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]
