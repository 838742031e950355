import base64
import re
import struct
import subprocess
from xml.etree import ElementTree

import pytest

from pgbenchctl.cli import main
from tests.browser import opened, saved
from tests.pages.reports import VERSIONS, varied, written
from tests.rendering import summary_of
from tests.synthetic import arm, report_of, steady

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pages")]

_ODD_NAMES = [
    "<script>",
    "</svg><script>document.title='ran'</script>",
    '"><b>&amp;\x01' + "w" * 90,
]
# For each text of each chart that is shown: its size on the screen, and how far it sticks out.
_TEXTS = """[...document.querySelectorAll('svg')].filter(svg => svg.clientWidth).flatMap(svg => {
    const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
    return [...svg.querySelectorAll('text')].map(text => {
        const own = text.getBoundingClientRect();
        const size = scale * parseFloat(getComputedStyle(text).fontSize);
        return [text.textContent, size, Math.max(frame.left - own.left, own.right - frame.right)];
    });
})"""
_PIXELS = """async source => {
    const image = new Image();
    image.src = source;
    await image.decode();
    const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
    context.drawImage(image, 0, 0);
    const bytes = context.getImageData(0, 0, image.width, image.height).data;
    const pixels = new Uint32Array(bytes.buffer);
    return [pixels[0], new Set(pixels).size];
}"""


# For each visible text: itself, and the ratio of its brightness to that of what is behind it.
_CONTRASTS = """() => {
    const light = colour => {
        const [red, green, blue] = colour.match(/[\\d.]+/g).map(part => (part / 255) ** 2.2);
        return 0.05 + 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    };
    const behind = element => {
        if (element.tagName == 'svg') return getComputedStyle(element.firstChild).fill;
        const colour = getComputedStyle(element).backgroundColor;
        return colour == 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : colour;
    };
    const hasText = element => [...element.childNodes].some(own => own.data?.trim());
    return [...document.querySelectorAll('main *')].filter(hasText).map(element => {
        const style = getComputedStyle(element);
        const own = light(element.tagName == 'text' ? style.fill : style.color);
        return [element.textContent, own / light(behind(element))];
    });
}"""
_LINES_OF_NUMBERS = """names => names.map(name => {
    const node = name.lastChild, range = new Range();
    range.setStart(node, node.data.search(/\\d+$/));
    range.setEnd(node, node.length);
    return range.getClientRects().length;
})"""


def assert_fits(page, width):
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    texts = page.evaluate(_TEXTS)
    assert texts
    assert [text for text, size, beyond in texts if size < 11 or beyond > 0] == []


@pytest.mark.parametrize(("arms", "width"), [(2, 360), (8, 360), (8, 1200)])
def test_it_fits_the_screen_with_legible_charts(browser, tmp_path, arms, width):
    report = varied(VERSIONS[:arms])
    with opened(browser, written(report, tmp_path), width) as page:
        assert page.text_content(".summary") == summary_of(report)
        assert_fits(page, width)


def test_a_real_run_with_long_statements_fits_a_phone(browser, stored_run, tmp_path):
    path = tmp_path / "script.html"
    assert main(["report", str(stored_run("format-1-script")), "-o", str(path)]) == 0
    with opened(browser, path, 360) as page:
        assert_fits(page, 360)


def test_names_stay_text_on_the_page_and_in_saved_charts(browser, tmp_path):
    with opened(browser, written(varied(_ODD_NAMES), tmp_path), 360) as page:
        assert page.locator("script").count() == 1
        assert page.locator("b").count() == 0
        assert page.title().startswith(f"{_ODD_NAMES[0]}, {_ODD_NAMES[1]}")
        assert f"{_ODD_NAMES[1]} and " in page.inner_text(".summary")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        files = {}
        for kind in ("svg", "png"):
            name, files[kind] = saved(page, page.locator(f"[data-save={kind}]").first)
            assert name == f"point-tests-1-client.{kind}"
        source = "data:image/png;base64," + base64.b64encode(files["png"]).decode()
        corner, colours = page.evaluate(_PIXELS, source)

    svg = ElementTree.fromstring(files["svg"])
    tags = {element.tag.removeprefix("{http://www.w3.org/2000/svg}") for element in svg.iter()}
    assert tags == {"svg", "rect", "path", "text"}
    assert "relative to <script>" in " ".join(svg.itertext())
    size = struct.unpack(">II", files["png"][16:24])
    assert size == (2 * int(svg.get("width")), 2 * int(svg.get("height")))
    assert corner == 0xFFFFFFFF
    assert colours > 20


def test_on_a_phone_names_stay_beside_the_figures_and_numbers_stay_whole(browser, tmp_path):
    rates = {f"random-points_range={10**power}": [steady(1)] * 8 for power in range(1, 5)}
    report = report_of(rates, arms=[arm(name, version=name) for name in VERSIONS])
    with opened(browser, written(report, tmp_path), 390) as page:
        assert set(page.eval_on_selector_all("tr.test .name a", _LINES_OF_NUMBERS)) == {1}
        matrix = page.locator(".scroll", has_text=VERSIONS[-1]).first
        assert matrix.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 0
        row = matrix.locator("tr.test").last
        name, last = row.locator("th").bounding_box(), row.locator("td").last.bounding_box()
        assert 0 <= name["x"] < name["x"] + name["width"] < last["x"] <= 390 - last["width"]


def test_in_the_dark_all_text_is_light_and_a_saved_chart_stays_on_white(
    browser, stored_run, tmp_path
):
    coloured = tmp_path / "insert.html"
    assert main(["report", str(stored_run("insert-by-the-second")), "-o", str(coloured)]) == 0
    for path in (coloured, written(varied(VERSIONS[:3]), tmp_path)):
        with opened(browser, path, 1280, color_scheme="dark") as page:
            assert [text for text, ratio in page.evaluate(_CONTRASTS) if ratio < 4.5] == []
            _, image = saved(page, page.locator("[data-save=png]").first)
            source = "data:image/png;base64," + base64.b64encode(image).decode()
            assert page.evaluate(_PIXELS, source)[0] == 0xFFFFFFFF


def test_a_real_insert_run_has_whole_tables_and_charts_that_explain_themselves(
    browser, stored_run, tmp_path
):
    path = tmp_path / "insert.html"
    assert main(["report", str(stored_run("insert-by-the-second")), "-o", str(path)]) == 0
    with opened(browser, path, 1280) as page:
        assert_fits(page, 1280)
        cut = (
            "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
        )
        assert page.eval_on_selector_all(".scroll", cut) == []
        assert "l.i2 (inserts and deletes) looks 58% slower" in page.inner_text("header .lines")
        charts = page.locator("[id='test-qr500.L3'] figure", has_text="queries per second")
        assert charts.count() == 2
        _, content = saved(page, charts.last.locator("[data-save=svg]"))
    words = " ".join(ElementTree.fromstring(content).itertext())
    assert "runs range queries, while it inserts and deletes 500 rows a second" in words
    assert re.search(r"0 1 2 (3 )?round 1 0 1 2 (3 )?round 2 second", words)
    assert "PostgreSQL 18.4" in words and "too short for a vacuum" in words


def test_a_saved_patch_applies_and_what_is_missing_is_named(browser, stored_run, tmp_path):
    run, path = stored_run("format-1-script"), tmp_path / "page.html"
    patch = b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\r\n+caf\xe9\r\n"
    (run / "patches/0001-dead-code.patch").write_bytes(patch)
    (run / "patches/0002-slow-index-builds.patch").unlink(missing_ok=True)
    (run / "scripts/tables.sql").unlink()
    assert main(["report", str(run), "-o", str(path)]) == 0
    with opened(browser, path, 1280) as page:
        name, content = saved(page, page.get_by_text("Save 0001-dead-code.patch"))
        missing = page.locator(".warning", has_text="does not hold").locator("li")
        assert missing.all_inner_texts() == [
            "patches/0002-slow-index-builds.patch",
            "scripts/tables.sql",
        ]
    (tmp_path / name).write_bytes(content)
    (tmp_path / "f").write_bytes(b"old\r\n")
    subprocess.run(["git", "apply", "--whitespace=nowarn", name], cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_bytes() == b"caf\xe9\r\n"


def test_on_a_phone_the_table_of_two_servers_is_whole(browser, tmp_path):
    rates = {"random-points_range=1000": [steady(40), [4e4, 9e3, 7e4, 3e4, 2e4, 5e4]]}
    with opened(browser, written(report_of(rates), tmp_path), 390) as page:
        table = page.locator(".scroll:has(tr.test)")
        assert "inconclusive" in table.inner_text()
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
