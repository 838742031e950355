"""This module renders documents as one page that works offline."""

import base64
import hashlib
import re
from importlib import resources

import jinja2
from markupsafe import Markup

from pgbenchctl import __version__
from pgbenchctl.report.charts.canvas import IN_THE_DARK
from pgbenchctl.report.document import Document
from pgbenchctl.report.labels import SIGNS

# XML forbids these characters, so a chart that held one could not be saved.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _dark_charts() -> str:
    """Return the style that recolours the charts. It is no part of them, and so is not saved."""
    rules = (
        f'svg [{paint}="{light}"] {{ {paint}: {dark}; }}'
        for light, dark in IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    return f"@media screen and (prefers-color-scheme: dark) {{ {' '.join(rules)} }}\n"


def _breakable(name: str) -> Markup:
    """Let a name wrap between its words, so that it need not wrap inside its number."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=\w\w)|(?<=[^\W_]{11}=)", name))


def render(documents: list[Document], arms: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["class_name"] = lambda block: type(block).__name__
    environment.filters["breakable"] = _breakable
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    style, script = _asset("page.css") + _dark_charts(), _asset("page.js")
    page = environment.get_template("page.html").render(
        documents=documents,
        arms=arms,
        signs=SIGNS,
        release=__version__,
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
    )
    # As ASCII, it is the same page whatever the encoding of standard output.
    return _FORBIDDEN.sub("\ufffd", page).encode("ascii", "xmlcharrefreplace").decode()
