"""Renders a comparison."""

from pgbenchctl.analysis.model import Report
from pgbenchctl.report import data, markdown, text

_RENDERERS = {
    "text": text.render,
    "markdown": markdown.render,
    "json": data.render_json,
    "csv": data.render_csv,
}


def render(report: Report, format_name: str) -> str:
    return _RENDERERS[format_name](report)
