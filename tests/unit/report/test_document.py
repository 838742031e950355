"""Every format renders any document, so a new section needs no change to a format."""

import io
import zipfile

import pytest

from pgbenchctl.report import sections
from pgbenchctl.report.document import (
    Bullets,
    Cell,
    Column,
    Document,
    Facts,
    Heading,
    Medium,
    Paragraph,
    Row,
    Table,
    Verbatim,
    columns,
)
from pgbenchctl.report.formats import text
from tests.rendering import render, render_workbook
from tests.synthetic import report_of, steady


def new_section(context):
    table = Table(columns(["label1"], ["column1"]), [Row("row1", Cell("4321", 4321))], "note1")
    blocks = [Paragraph("words1"), Bullets("list1", ["item1"]), Facts([("fact1", "value1")])]
    return [Heading("heading1", [*blocks, Verbatim("command1"), table])]


@pytest.mark.parametrize("format_name", ["text", "markdown", "html", "xlsx"])
def test_a_new_section_shows_in_every_format(monkeypatch, format_name):
    monkeypatch.setattr(
        sections, "SECTIONS", [*sections.SECTIONS, ("Extra", new_section, Medium.ALL)]
    )
    report = report_of({"point-query": [steady(1), steady(0.9)]})
    if format_name == "xlsx":
        book = zipfile.ZipFile(io.BytesIO(render_workbook(report)))
        output = "".join(book.read(name).decode() for name in book.namelist())
        assert "<v>4321</v>" in output
    else:
        output = render(report, format_name)
    words = "heading1 words1 list1 item1 fact1 value1 command1 label1 column1 row1 4321 note1"
    assert [word for word in words.split() if word not in output] == []


def lines_of(table):
    return text.render(Document("", {"": [table]})).splitlines()


def test_columns_that_do_not_fit_a_mail_go_on_below():
    table = Table(columns(["arm"], ["a" * 40, "b" * 40]), [Row("A", "1", "2")])
    assert [line.split() for line in lines_of(table)] == [
        *(["arm", "a" * 40], ["A", "1"]),
        [],
        *(["arm", "b" * 40], ["A", "2"]),
    ]


def test_the_names_give_way_and_a_long_one_stands_above_its_figures():
    header = [Column("test", "label", shrinks=True), Column("figure", width=50)]
    table = Table(header, [Row("a" * 20, "1"), Row("b" * 21, "2")])
    assert lines_of(table)[1:] == ["a" * 20 + "1".rjust(52), "b" * 21, "2".rjust(72)]
