"""This package turns a comparison into a report, for people or for programs."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report import data, junit, published
from pgbenchctl.report.document import Medium
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.formats import markdown, text
from pgbenchctl.report.sections import build_documents


def render(
    report: Report,
    engine: EngineReport,
    format_name: str,
    with_hardware: bool = False,
    experiment: StoredExperiment | None = None,
) -> str:
    """Return the report as text. Only text and Markdown can leave the hardware out."""
    match format_name:
        case "json":
            return data.render_json(report, engine)
        case "csv":
            return data.render_csv(report)
        case "junit":
            return junit.render(report, engine)
        case "published":
            return published.render(report, engine)
        case "markdown":
            documents = build_documents(Context(report, engine, Medium.MARKDOWN, with_hardware))
            return "\n".join(map(markdown.render, documents))
        case "html":
            # The page and the workbook need libraries that are slow to import.
            from pgbenchctl.report.formats import page

            documents = build_documents(Context(report, engine, Medium.PAGE, experiment=experiment))
            return page.render(documents, ", ".join(arm.name for arm in report.arms))
        case _:
            documents = build_documents(Context(report, engine, Medium.TEXT, with_hardware))
            return "\n\n".join(map(text.render, documents))


def render_workbook(report: Report, engine: EngineReport) -> bytes:
    from pgbenchctl.report.formats import workbook

    return workbook.render(build_documents(Context(report, engine, Medium.WORKBOOK)))
