"""A reader gets from a test's name to its place and back, and finds it among many."""

import pytest

from tests.browser import opened
from tests.pages.reports import VERSIONS, varied, written
from tests.synthetic import report_of, steady

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pages")]

_IS_IN_SIGHT = """element => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top > -2 && box.top < innerHeight;
}"""


def in_sight(locator):
    return locator.evaluate(_IS_IN_SIGHT)


def test_a_name_leads_to_its_place_and_back_from_the_answer_a_chart_and_a_table(browser, tmp_path):
    path = written(varied(VERSIONS[:2]), tmp_path)
    with opened(browser, path, 1280, unfolded=False) as page:
        links = page.eval_on_selector_all(
            "a[href^='#']", "all => all.map(a => a.getAttribute('href'))"
        )
        ids = page.eval_on_selector_all("[id]", "all => all.map(own => '#' + own.id)")
        assert len(ids) == len(set(ids)) and set(links) <= set(ids)
        for origin, name in (("header", "hot-points"), ("svg", "update-zipf"), ("table", "scan")):
            link = page.locator(f"{origin} a[href='#test-{name}']:visible").first
            link.click()
            place = page.locator(f"#test-{name}")
            assert page.url.endswith(f"#test-{name}") and in_sight(place)
            assert place.locator("figure").first.is_visible()
            place.locator(".back").first.click()
            assert in_sight(link) and not in_sight(place)


def test_a_link_from_outside_opens_the_test_whatever_its_name(browser, tmp_path):
    rates = {f"t{number}": [steady(1)] * 2 for number in range(9)}
    path = written(report_of(rates | {'a "b" #1 %é': [steady(1)] * 2}), tmp_path)
    with opened(browser, path, 390, "#test-a%20%22b%22%20%231%20%25%C3%A9", unfolded=False) as page:
        place = page.locator("details.test[open]")
        assert place.locator("summary .name").inner_text() == 'a "b" #1 %é'
        assert in_sight(place)


def test_150_tests_can_be_sorted_and_filtered(browser, tmp_path):
    ratios = {f"t{number}": 1 for number in range(147)} | {"bad": 0.8, "worst": 0.5, "best": 2}
    rates = {name: [steady(1)[:3], steady(ratio)[:3]] for name, ratio in ratios.items()}
    with opened(browser, written(report_of(rates), tmp_path), 1280, unfolded=False) as page:
        figures = page.locator("section", has=page.locator("h2:text-is('Figures')"))

        def names():
            return figures.locator("tr.test:visible .name").all_inner_texts()

        change = figures.locator("thead button:text-is('change')")
        change.click()
        assert names()[:2] == ["worst", "bad"]
        change.click()
        assert names()[0] == "best"
        change.click()
        assert names() == list(ratios)
        figures.locator("select").select_option(label="Slower")
        assert (names(), figures.locator("output").inner_text()) == (["bad", "worst"], "2 shown")
        figures.locator("input").fill("WOR")
        assert names() == ["worst"]

        places = page.locator("section", has=page.locator("h2:text-is('Each test')"))
        places.locator("input").fill("t146")
        assert places.locator("details.test:visible").count() == 1
        figures.locator("a:text-is('worst')").click()
        assert in_sight(page.locator("#test-worst"))
