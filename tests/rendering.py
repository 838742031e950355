"""These functions render a report as the commands do, with every engine."""

from pgbenchctl import report as reports
from pgbenchctl.engines.registry import REPORTS
from pgbenchctl.report.engine import engine_of
from pgbenchctl.report.summary import closing_sentence


def render(report, format_name, with_hardware=False):
    return reports.render(report, REPORTS, format_name, with_hardware)


def render_workbook(report):
    return reports.render_workbook(report, REPORTS)


def summary_of(report):
    return closing_sentence(report, engine_of(report, REPORTS))
