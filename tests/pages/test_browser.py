import base64
import struct
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from pgbenchctl.cli import main
from tests.pages.reports import VERSIONS, varied
from tests.rendering import render, summary_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pages")]

_ODD_NAMES = [
    "<script>",
    "</svg><script>document.title='ran'</script>",
    '"><b>&amp;\x01' + "w" * 90,
]
_OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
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


@contextmanager
def opened(browser, path, width):
    """Nothing may be logged or fetched while it is open."""
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate(_OPEN_ALL)
    yield page
    page.close()
    assert not trouble
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def written(report, tmp_path):
    (path := tmp_path / "report.html").write_text(render(report, "html"))
    return path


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
        assert f"{_ODD_NAMES[1]} against <script>" in page.inner_text(".summary")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        saved = {}
        for kind in ("svg", "png"):
            with page.expect_download() as download:
                page.locator(f"[data-save={kind}]").first.click()
            assert download.value.suggested_filename == f"point-tests-1-client.{kind}"
            saved[kind] = download.value.path().read_bytes()
        source = "data:image/png;base64," + base64.b64encode(saved["png"]).decode()
        corner, colours = page.evaluate(_PIXELS, source)

    svg = ElementTree.fromstring(saved["svg"])
    tags = {element.tag.removeprefix("{http://www.w3.org/2000/svg}") for element in svg.iter()}
    assert tags == {"svg", "rect", "path", "text"}
    assert "relative to <script>" in " ".join(svg.itertext())
    size = struct.unpack(">II", saved["png"][16:24])
    assert size == (2 * int(svg.get("width")), 2 * int(svg.get("height")))
    assert corner == 0xFFFFFFFF
    assert colours > 20
