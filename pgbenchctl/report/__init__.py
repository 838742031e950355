"""This package turns a comparison into a report, for people or for programs."""

from dataclasses import replace

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.report import data, junit, published
from pgbenchctl.report.document import Medium
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.formats import markdown, text
from pgbenchctl.report.sections import build_documents


def render(
    report: Report,
    engine: EngineReport,
    options: ReportOptions,
    experiment: StoredExperiment | None = None,
    has_colour: bool = False,
) -> str:
    """Return the report as text, in the format that the options name."""
    context = Context(report, engine, Medium.TEXT, options, experiment)
    match options.format:
        case "json":
            return data.render_json(report, engine)
        case "csv":
            return data.render_csv(report)
        case "junit":
            return junit.render(context)
        case "published":
            return published.render(report, engine)
        case "markdown":
            documents = build_documents(replace(context, medium=Medium.MARKDOWN))
            return "\n".join(map(markdown.render, documents))
        case "html":
            # The page and the workbook need libraries that are slow to import.
            from pgbenchctl.report.formats import page

            documents = build_documents(replace(context, medium=Medium.PAGE))
            return page.render(documents, ", ".join(arm.name for arm in report.arms))
        case _:
            return "\n\n".join(text.render(own, has_colour) for own in build_documents(context))


def render_workbook(
    report: Report,
    engine: EngineReport,
    options: ReportOptions,
    experiment: StoredExperiment | None = None,
) -> bytes:
    from pgbenchctl.report.formats import workbook

    context = Context(report, engine, Medium.WORKBOOK, options, experiment)
    return workbook.render(build_documents(context))
