"""This package turns a comparison into a report, for people or for programs."""

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report import data, published
from pgbenchctl.report.document import Medium
from pgbenchctl.report.engine import Engines
from pgbenchctl.report.formats import markdown, text
from pgbenchctl.report.sections import build_documents


def render(
    report: Report,
    engines: Engines,
    format_name: str,
    with_hardware: bool = False,
    experiment: StoredExperiment | None = None,
) -> str:
    """Return the report as text. Only text and Markdown can leave the hardware out."""
    match format_name:
        case "json":
            return data.render_json(report, engines)
        case "csv":
            return data.render_csv(report)
        case "published":
            return published.render(report, engines)
        case "markdown":
            documents = build_documents(report, engines, Medium.MARKDOWN, with_hardware)
            return "\n".join(map(markdown.render, documents))
        case "html":
            # The page and the workbook need libraries that are slow to import.
            from pgbenchctl.report.formats import page

            documents = build_documents(report, engines, Medium.PAGE, experiment=experiment)
            arms = ", ".join(arm.name for arm in report.arms)
            return page.render(documents, f"{arms}: {documents[0].title}")
        case _:
            documents = build_documents(report, engines, Medium.TEXT, with_hardware)
            return "\n\n".join(map(text.render, documents))


def render_workbook(report: Report, engines: Engines) -> bytes:
    from pgbenchctl.report.formats import workbook

    return workbook.render(build_documents(report, engines, Medium.WORKBOOK))
