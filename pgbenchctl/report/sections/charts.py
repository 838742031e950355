"""These sections hold the chart of each group, and the trend across versions."""

from pgbenchctl.report.charts import panels, ratios, trend
from pgbenchctl.report.document import Block, Charts, Medium, Paragraph, Section, Tone
from pgbenchctl.report.sections.context import Context
from pgbenchctl.report.summary import caption


def groups(context: Context) -> Section | None:
    report, text = context.report, caption(context.report, context.engine)
    charts = [ratios.chart(report, panel, text) for panel in panels.panels(report)]
    blocks: list[Block] = [Charts(charts)]
    if len(charts) > 1 and context.medium is Medium.PAGE:
        blocks.insert(0, Paragraph("Each chart has its own axis.", Tone.NOTE))
    return Section("Charts", blocks) if charts else None


def trends(context: Context) -> Section | None:
    charts = list(trend.charts(context.report, caption(context.report, context.engine)))
    return Section("Trend", [Charts(charts)]) if charts else None
