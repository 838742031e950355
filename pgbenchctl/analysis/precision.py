"""Whether a run that was sized for a precision reached it, and kept to its budget."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.run import Host
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, duration, listed, percent


def half_width(interval: tuple[float, float]) -> float:
    return math.log(interval[1] / interval[0]) / 2


def _seconds(hosts: list[Host]) -> float:
    """Of the runner that took longest."""
    times = ((host.status.get("started"), host.status.get("ended")) for host in hosts)
    return max((ended - started for started, ended in times if started and ended), default=0)


def of(report: Report, hosts: list[Host]) -> Iterator[RunWarning]:
    wanted, budget = report.options.get("precision"), report.options.get("budget")
    if budget and _seconds(hosts) > 1.05 * budget:
        yield RunWarning(
            "budget-exceeded",
            f"The run took {duration(_seconds(hosts))}, over its budget of {duration(budget)}: "
            "the load, the pilot and 3 rounds are the least that gives an interval.",
        )
    if not wanted or report.provisional:
        return
    # Only a script as a whole is sized.
    rows = [row for row in report.tests if not row.statement]
    widths = [
        (max((half_width(e.interval) for e in row.results if e.interval), default=0), row.name)
        for row in rows
    ]
    if missed := sorted((each for each in widths if each[0] > wanted), reverse=True):
        widest, count = missed[0][0], len(report.rounds)
        subject = f"The budget of {duration(budget)}" if budget else "The run"
        yield RunWarning(
            "precision-missed",
            f"{subject} did not reach ±{percent(wanted)} in {len(missed)} of "
            f"{counted(len(rows), 'test')}: {listed(name for _, name in missed)}. The widest "
            f"interval is ±{widest:.2%}, and would need about "
            f"{math.ceil(count * (widest / wanted) ** 2):,} rounds in place of {count}.",
        )
