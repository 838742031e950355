"""Renders a comparison."""

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report import data, markdown, published, text

_FOR_PEOPLE = {"text": text.render, "markdown": markdown.render}
_FOR_PROGRAMS = {"json": data.render_json, "csv": data.render_csv, "published": published.render}


def render(
    report: Report,
    format_name: str,
    with_hardware: bool = False,
    experiment: StoredExperiment | None = None,
) -> str:
    """The page and the formats for programs always have the hardware."""
    if format_name == "html":
        from pgbenchctl.report.html import page

        return page.render(report, experiment)
    if format_name in _FOR_PEOPLE:
        return _FOR_PEOPLE[format_name](report, with_hardware)
    return _FOR_PROGRAMS[format_name](report)


def render_workbook(report: Report) -> bytes:
    from pgbenchctl.report.xlsx import workbook

    return workbook.render(report)
