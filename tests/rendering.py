"""These functions render a report as the commands do, with every engine."""

from pgbenchctl import report as reports
from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.report.answer.sentence import sentence


def render(report, format_name, with_hardware=False):
    options = ReportOptions(format=format_name, hardware=with_hardware)
    return reports.render(report, ENGINES[report.engine].report, options)


def render_workbook(report):
    return reports.render_workbook(report, ENGINES[report.engine].report, ReportOptions())


def summary_of(report):
    return sentence(report, ENGINES[report.engine].report)


def opening_of(text):
    """Return the lines that open a text report by their labels, each on one line."""
    found, label = {}, None
    for line in text.partition("\n\n")[0].splitlines():
        head, colon, rest = line.partition(":")
        if line.startswith(" "):
            found[label] = found[label].removesuffix(" \\") + " " + line.strip()
        elif colon and len(head) <= 10:
            label, found[head] = head, rest.strip()
    return found
