"""These functions render a report as the commands do, with every engine."""

from pgbenchctl import report as reports
from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.report.summary import closing_sentence


def render(report, format_name, with_hardware=False):
    return reports.render(report, ENGINES[report.engine].report, format_name, with_hardware)


def render_workbook(report):
    return reports.render_workbook(report, ENGINES[report.engine].report)


def summary_of(report):
    return closing_sentence(report, ENGINES[report.engine].report)
