"""Puts the page together."""

import base64
import hashlib
import re
import shlex
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from pgbenchctl import __version__
from pgbenchctl.analysis.model import Report
from pgbenchctl.engines.insert import tables
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report import content, hardware, prose, why
from pgbenchctl.report.charts import panels, ratios, trend
from pgbenchctl.report.html import details, overview, repeat, timeline

# XML forbids these, so a chart that held one could not be saved.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _pool(report: Report) -> dict[str, Any]:
    grids = tables.Tables(report, [arm.name for arm in report.arms], marked=True)
    of_insert = grids.all()
    warnings = [each.message for each in report.warnings]
    summaries = list(grids.summaries()) if of_insert else []
    return {
        "report": report,
        "heading": prose.heading(report),
        "hosts": report.measuring_hosts(),
        "tallies": list(overview.tallies(report)),
        "warnings": warnings,
        "notes": [note for note in prose.notes(report) if note not in warnings],
        "setup": list(prose.setup(report)),
        "charts": [ratios.chart(report, panel) for panel in panels.panels(report)],
        "matrices": list(overview.matrices(report)),
        "tables": list(content.tables(report)),
        "legend": prose.legend(report),
        "trends": list(trend.charts(report)),
        "why": list(why.sections(report)),
        "tests": [details.of(report, row) for row in report.tests],
        "hardware": hardware.legend(report),
        "summaries": summaries,
        "insert_grids": [grid for grid in of_insert if grid not in summaries],
        "timelines": [(row, list(timeline.charts(report, row))) for row in report.tests],
        "facts": list(repeat.facts(report)),
        "settings": repeat.differing_settings(report),
    }


def render(report: Report, experiment: StoredExperiment | None = None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"quoted": shlex.quote, "ratio": content.ratio_text}
    environment.globals |= {"signs": overview.SIGNS}
    style, script = _asset("page.css"), _asset("page.js")
    page = environment.get_template("page.html").render(
        pools=[_pool(pool) for pool in report.pools()],
        report=report,
        experiment=experiment,
        command=repeat.command(report),
        why=why,
        fewest_seconds=timeline.FEWEST_SECONDS,
        release=__version__,
        style=Markup(style),
        script=Markup(script),
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
    )
    # As ASCII, it is the same page whatever the encoding of standard output.
    return _FORBIDDEN.sub("\ufffd", page).encode("ascii", "xmlcharrefreplace").decode()
