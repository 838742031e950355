"""Every relative link in the documentation leads to a file, and to a heading if it names one."""

import re
from collections import Counter

import pytest

from tests.paths import CHECKOUT

PATTERNS = ("README.md", "docs/*.md", "examples/**/*.md", "roles/*/README.md", "plugins/README.md")
PAGES = sorted(page for pattern in PATTERNS for page in CHECKOUT.glob(pattern))


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """Yield the anchors that GitHub gives the page's headings. It numbers those that repeat."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or (target.is_file() and anchor in anchors_of(target)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_relative_link_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not resolves(page, link)] == []
