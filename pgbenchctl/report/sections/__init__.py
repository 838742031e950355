"""The sections build a report's document. To add one, write it and list it in SECTIONS."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from pgbenchctl.report import summary
from pgbenchctl.report.charts import ratios, trend
from pgbenchctl.report.document import Block, Document, Medium
from pgbenchctl.report.engine import Context
from pgbenchctl.report.sections import (
    answer,
    curves,
    details,
    each_setting,
    figures,
    gate,
    hardware,
    reach,
    repeat,
    sheets,
    why,
    windows,
)

# The sections appear in this order, each in the media beside it. An empty one is left out.
SECTIONS: list[tuple[str | None, Callable[[Context], Iterable[Block]], Medium]] = [
    ("Summary", answer.opening, Medium.PAGE | Medium.WORKBOOK),
    (gate.TITLE, gate.section, Medium.PAGE | Medium.MARKDOWN),
    (each_setting.TITLE, each_setting.section, Medium.PAGE),
    ("Curves", curves.section, Medium.PAGE),
    ("Relative speed", ratios.section, Medium.PAGE),
    ("Figures", figures.section, Medium.PLAIN | Medium.PAGE),
    (each_setting.TITLE, each_setting.section, Medium.PLAIN),
    ("Curves", curves.section, Medium.PLAIN),
    (reach.TITLE, reach.section, Medium.PLAIN | Medium.PAGE),
    (windows.TITLE, windows.section, Medium.PLAIN | Medium.PAGE),
    ("Trend", trend.section, Medium.PAGE),
    # The engine names its own section.
    (None, lambda context: context.engine.section(context), Medium.PLAIN | Medium.PAGE),
    ("Hardware", hardware.section, Medium.PLAIN),
    (why.TITLE, why.section, Medium.PLAIN | Medium.PAGE),
    ("Each test", details.section, Medium.PAGE),
    ("Repeat it", repeat.section, Medium.PAGE),
    ("Summary", answer.closing, Medium.PLAIN),
    (gate.TITLE, gate.section, Medium.TEXT | Medium.WORKBOOK),
    ("Absolute", sheets.absolute, Medium.WORKBOOK),
    (sheets.RELATIVE, sheets.relative, Medium.WORKBOOK),
    ("Charts", sheets.charts, Medium.WORKBOOK),
    ("Hardware", sheets.metrics, Medium.WORKBOOK),
    (why.TITLE, sheets.observations, Medium.WORKBOOK),
    (reach.TITLE, reach.section, Medium.WORKBOOK),
]


def _document(context: Context) -> Document:
    report, engine = context.report, context.engine
    sections = {
        name or engine.section_name: blocks
        for name, build, media in SECTIONS
        if context.medium in media and (blocks := list(build(context)))
    }
    hosts = ", ".join(report.measuring_hosts())
    return Document(summary.title(report, engine), sections, answer.headline(report), hosts)


def build_documents(context: Context) -> list[Document]:
    """Return a document for each kind of host. Only the first has the experiment's files."""
    others = (replace(context, report=pool, experiment=None) for pool in context.report.other_pools)
    return [_document(context), *map(_document, others)]
