"""A caption lets a chart stand alone in a post."""

from collections.abc import Sequence

from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.report import caveats, titles
from pgbenchctl.report.engine import Context


def caption(context: Context, rows: Sequence[TestRow]) -> str:
    """Return what was measured, with the caveats of the run and of the chart's own tests."""
    report = context.report
    text = titles.title(report, context.engine)
    if report.other_pools or len(report.hosts) > 1 or context.anchor_prefix:
        text += f", on {', '.join(report.measuring_hosts())}"
    if product := titles.product(report):
        text = f"{product}. {text}"
    warnings = caveats.of_chart(report, rows)
    return f"{text}. Note: {'; '.join(warnings)}." if warnings else f"{text}."
