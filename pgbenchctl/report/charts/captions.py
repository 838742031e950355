"""Words that let a chart stand alone in a post."""

from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.summary import reservations
from pgbenchctl.report import prose


def against(report: Report, arms: list[int], base: int) -> str:
    subject = report.arms[arms[0]].name if len(arms) == 1 else "each arm"
    unpaired = " (unpaired)" * (not all(map(report.is_paired, arms)))
    return f"{subject} relative to {report.arms[base].name}{unpaired}"


def provenance(report: Report) -> str:
    """The workload, and the reservations that go wherever the result is quoted."""
    text = prose.heading(report)
    if report.other_pools or len(report.hosts) > 1:
        text += f", on {', '.join(report.measuring_hosts())}"
    found = reservations(report)
    if any(each.code == "code-layout" for each in report.warnings):
        found.append("up to about 2% of a change may be code layout")
    if found:
        text += f". Note: {'; '.join(found)}"
    return f"{text}."
