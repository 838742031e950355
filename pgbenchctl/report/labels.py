"""These functions write the names and figures that several sections and charts share."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.suite.queries import PLANS_PER_SECOND
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.wording import with_clients

UNKNOWN = "NA"
REACH_SIGN = "*"
SIGNS = {
    Verdict.SLOWER: "▼",
    Verdict.FASTER: "▲",
    Verdict.EQUIVALENT: "●",
    Verdict.INCONCLUSIVE: "◆",
    Verdict.FAILED: "✗",
}


def pair_name(report: Report, index: int, base: int, joint: str = "against") -> str:
    return f"{report.arms[index].name} {joint} {report.arms[base].name}"


def pair_title(report: Report, index: int, base: int, joint: str = "against") -> str:
    """Return the name of the pair, which also says if its arms were not measured together."""
    name = pair_name(report, index, base, joint)
    return name if report.is_paired(index) else f"{name}, unpaired"


def mean_name(group: GroupRow) -> str:
    return "whole workload" if group.is_workload else "group mean"


def row_name(report: Report, row: TestRow) -> str:
    """Return the test's name, with its number of clients if the report has several."""
    return with_clients(row.name, row.clients) if len(report.options.clients) > 1 else row.name


def chart_title(report: Report, title: str) -> str:
    return f"PROVISIONAL: {title}" if report.provisional else title


def unit_text(row: TestRow) -> str:
    return f"{row.unit} per client" if row.per_client else row.unit


def rate_text(value: float | None) -> str:
    if value is None:
        return "-"
    if value >= 1e6:
        return f"{value / 1e6:.4g}M"
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:.4g}" if value >= 0.1 else f"{value:.{3 if value >= 0.001 else 2}g}"


def fitted_text(value: float, width: int) -> str:
    """Return the value rounded to three decimals, or to as many as fit in that width."""
    texts = (f"{value:.{decimals}f}" for decimals in (3, 2, 1))
    return next((text for text in texts if len(text) <= width), f"{value:.0f}")


def time_title(row: TestRow) -> str:
    """Return what the time of one of the test's operations is called."""
    if row.latency:
        return f"Latency ({row.latency})"
    if row.unit == PLANS_PER_SECOND:
        return "Planning time"
    return f"Time of one {row.unit.removesuffix('s/s')}"


def ratio_text(value: float | None) -> str:
    """Return the ratio in five characters."""
    if not value:
        return "-"
    text = fitted_text(value, 5)
    return text if float(text) and len(text) <= 5 else f"{value:.0e}"


def figure_text(value: float | None, digits: int = 3) -> str:
    """Return the value with that many significant digits, or all those of its whole part."""
    if value is None:
        return UNKNOWN
    if value >= 10 ** (digits - 1):
        return f"{value:.0f}"
    return f"{value:.{digits}g}" if value >= 0.001 or not value else f"{value:.1g}"
