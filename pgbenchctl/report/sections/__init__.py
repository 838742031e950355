"""The sections build a report's document. To add one, write it and list it in SECTIONS."""

from collections.abc import Callable

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.report import summary
from pgbenchctl.report.document import Document, Medium, Section
from pgbenchctl.report.engine import Engines
from pgbenchctl.report.sections import (
    answer,
    charts,
    details,
    figures,
    hardware,
    repeat,
    sheets,
    why,
)
from pgbenchctl.report.sections.context import Context

# The sections appear in this order, each in the media beside it. An empty one is left out.
SECTIONS: list[tuple[Callable[[Context], Section | None], Medium]] = [
    (answer.opening, Medium.PAGE | Medium.WORKBOOK),
    (sheets.absolute, Medium.WORKBOOK),
    (sheets.relative, Medium.WORKBOOK),
    (charts.groups, Medium.PAGE | Medium.WORKBOOK),
    (figures.section, Medium.PLAIN | Medium.PAGE),
    (charts.trends, Medium.PAGE),
    (lambda context: context.engine.section(context.report, context.medium), Medium.ALL),
    (hardware.section, Medium.PLAIN),
    (sheets.metrics, Medium.WORKBOOK),
    (why.section, Medium.ALL),
    (details.section, Medium.PAGE),
    (repeat.section, Medium.PAGE),
    (answer.closing, Medium.PLAIN),
]


def _document(context: Context) -> Document:
    sections = (build(context) for build, media in SECTIONS if context.medium in media)
    return Document(
        summary.title(context.report, context.engine),
        [section for section in sections if section and section.blocks],
        headline=answer.headline(context.report),
        scope=", ".join(context.report.measuring_hosts()),
    )


def build_documents(
    report: Report,
    engines: Engines,
    medium: Medium,
    with_hardware: bool = False,
    experiment: StoredExperiment | None = None,
) -> list[Document]:
    """Return a document for each kind of host. Only the first has the experiment's files."""
    return [
        _document(Context(pool, engines, medium, with_hardware, None if number else experiment))
        for number, pool in enumerate(report.pools())
    ]
