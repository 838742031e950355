"""This module renders the document of a folder in a format for people."""

from pgbenchctl.report.document import Document
from pgbenchctl.report.formats import markdown, text


def rendered(document: Document, format_name: str) -> str:
    if format_name == "html":
        # The page needs a library that is slow to import.
        from pgbenchctl.report.formats import page

        return page.render([document], document.headline)
    return markdown.render(document) if format_name == "markdown" else text.render(document)
