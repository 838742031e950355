import io
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

from pgbenchctl.analysis.model.result import Observation
from pgbenchctl.report.formats.workbook import plain
from tests.pages.reports import varied
from tests.rendering import render_workbook

_NAMES = ["=1+1", "17.10", "https://example.invalid/", "<r><t>&</r>", "Summary!A1", "bell\x07"]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def test_names_become_no_formula_link_or_markup():
    report = varied(_NAMES)
    report.groups[0].title = "Summary!A1"
    book = zipfile.ZipFile(io.BytesIO(render_workbook(report)))
    parts = {name: ElementTree.fromstring(book.read(name)) for name in book.namelist()}
    sheets = [part for name, part in parts.items() if name.startswith("xl/worksheets/sheet")]
    tags = {element.tag.partition("}")[2] for sheet in sheets for element in sheet.iter()}
    assert "v" in tags
    assert not tags & {"f", "hyperlink"}
    references = [element.text for element in parts["xl/charts/chart1.xml"].findall(".//{*}f")]
    assert references
    assert all(
        re.fullmatch(r"'?(Relative|Charts)'?![$A-Z\d:]+", reference) for reference in references
    )


def test_a_chart_draws_the_ratios_and_error_bars_of_its_own_pool():
    report = varied(["old", "new", "newer"])
    report.other_pools = [varied(["old", "new"])]
    book = zipfile.ZipFile(io.BytesIO(render_workbook(report)))

    def references(number):
        chart = ElementTree.fromstring(book.read(f"xl/charts/chart{number}.xml"))
        series = chart.findall(".//{*}ser")[-1]
        return [
            series.find(f".//{{*}}{part}//{{*}}f").text.replace("$", "").replace("'", "")
            for part in ("cat", "val", "minus", "plus")
        ]

    # The second group comes after the header, four tests and their mean.
    assert references(2) == [f"Relative!{column}7:{column}10" for column in "AHNO"]
    assert references(4) == [f"Relative 2!{column}2:{column}6" for column in "ADHI"]


def test_text_is_cut_to_what_a_cell_holds():
    assert len(plain("😀" * 20_000).encode("utf-16-le")) <= 2 * 32_767
    assert plain("a\x00b\udc80\n") == "a\ufffdb\ufffd\n"


def cells(sheet, number):
    row = list(sheet.iter(f"{_TABLE}table-row"))[number]
    return [
        float(cell.get(f"{_OFFICE}value"))
        if cell.get(f"{_OFFICE}value-type") == "float"
        else "".join(cell.itertext()).strip()
        for cell in row
    ]


@pytest.mark.slow
@pytest.mark.xdist_group("pages")
def test_libreoffice_finds_text_numbers_and_charts(libreoffice, tmp_path):
    report = varied(_NAMES)
    first = report.tests[0].results
    first[1].why = [Observation("plan", "=Seq Scan -> Index Scan")]
    (tmp_path / "book.xlsx").write_bytes(render_workbook(report))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [libreoffice, profile, "--headless", "--convert-to", "fods", "book.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)

    book = ElementTree.parse(tmp_path / "book.fods").find(f"{_OFFICE}body/{_OFFICE}spreadsheet")
    sheets = {element.get(f"{_TABLE}name"): element for element in book.findall(f"{_TABLE}table")}
    assert list(sheets) == [
        *("Summary", "Absolute", "Relative", "Charts", "Hardware", "What else changed")
    ]
    assert not [element for element in book.iter() if element.get(f"{_TABLE}formula")]
    assert cells(sheets["Absolute"], 0)[4:9] == _NAMES[:5]
    assert cells(sheets["Absolute"], 1)[4:10] == pytest.approx([result.value for result in first])
    ratio = [first[1].ratio, *first[1].interval, first[1].verdict]
    assert cells(sheets["Relative"], 1)[3:7] == pytest.approx(ratio)
    assert cells(sheets["Hardware"], 1)[:4] == ["hot-points", "=1+1", 1, pytest.approx(30)]
    assert cells(sheets["What else changed"], 1)[:6] == [
        *("17.10 against =1+1", "hot-points", 1, pytest.approx(first[1].ratio)),
        *(first[1].verdict, "=Seq Scan -> Index Scan"),
    ]
    assert len(sheets["Charts"].findall(f".//{_OFFICE}chart")) == len(report.groups)
