"""Chromium, for the tests that look at a page."""

import shutil
from contextlib import contextmanager

from tests.system import install

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    install({"chromium": "chromium"})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width, fragment="", unfolded=True, **options):
    """Nothing may be logged or fetched while it is open."""
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}, **options), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri() + fragment)
    if unfolded:
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    yield page
    page.close()
    assert not trouble
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def saved(page, button):
    """Click the button, and return the name and the bytes of the file that it gives."""
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()
