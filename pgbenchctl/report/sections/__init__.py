"""The sections build a report's document. To add one, write it and list it in SECTIONS."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from pgbenchctl.report import titles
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
    scripts,
    setup,
    sheets,
    why,
    windows,
)

# The sections appear in this order, each in the media beside it. An empty one is left out.
SECTIONS: list[tuple[str | None, Callable[[Context], Iterable[Block]], Medium]] = [
    ("Summary", answer.section, Medium.ALL),
    (gate.TITLE, gate.section, Medium.ALL),
    (each_setting.TITLE, each_setting.section, Medium.PAGE),
    ("Curves", curves.section, Medium.PAGE),
    ("Charts", ratios.section, Medium.PAGE),
    ("Figures", figures.section, Medium.PLAIN | Medium.PAGE),
    (each_setting.TITLE, each_setting.section, Medium.PLAIN),
    ("Curves", curves.section, Medium.PLAIN),
    (why.TITLE, why.section, Medium.PLAIN),
    ("Notes", answer.notes, Medium.PLAIN),
    (reach.TITLE, reach.section, Medium.PLAIN | Medium.PAGE),
    ("Steady state", windows.section, Medium.PLAIN | Medium.PAGE),
    ("Trend", trend.section, Medium.PAGE),
    # The engine names its own section.
    (None, lambda context: context.engine.section(context), Medium.PLAIN | Medium.PAGE),
    ("Hardware", hardware.section, Medium.PLAIN),
    ("Each test", details.section, Medium.PAGE),
    (setup.TITLE, setup.section, Medium.PLAIN | Medium.PAGE),
    ("Scripts", scripts.section, Medium.PLAIN),
    ("Repeat it", repeat.section, Medium.PAGE),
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
    # Only the page has room for a headline beside the title.
    title = titles.title if context.medium is Medium.PAGE else titles.first_line
    hosts = ", ".join(report.measuring_hosts())
    return Document(title(report, engine), sections, titles.headline(report), hosts)


def build_documents(context: Context) -> list[Document]:
    """Return a document for each kind of host."""
    others = (
        replace(context, report=pool, anchor_prefix=f"hosts-{number}-")
        for number, pool in enumerate(context.report.other_pools, start=2)
    )
    return [_document(context), *map(_document, others)]
