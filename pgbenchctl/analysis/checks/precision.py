"""These checks see if a run reached the precision, and kept to the budget, that it was given."""

import math
from collections.abc import Iterator, Mapping

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.stats import half_width
from pgbenchctl.model.run import Host, Run
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, duration, listed, percent


def _longest_seconds(hosts: list[Host]) -> float:
    times = ((host.status.started, host.status.ended) for host in hosts)
    return max((ended - started for started, ended in times if started and ended), default=0)


def check(run: Run, draft: Report, decided: Mapping[Result, Result]) -> Iterator[RunWarning]:
    wanted, budget = run.options.precision, run.options.budget
    if budget and (seconds := _longest_seconds(run.hosts)) > 1.05 * budget:
        yield RunWarning(
            WarningCode.BUDGET_EXCEEDED,
            f"The run took {duration(seconds)}, over its budget of {duration(budget)}: "
            "the load, the pilot and 3 rounds are the least that gives an interval.",
        )
    if not wanted or draft.provisional:
        return
    # A script is sized as a whole, not statement by statement.
    rows, widths = draft.whole_tests(), []
    for row in rows:
        intervals = filter(None, (decided[result].interval for result in row.results))
        widths.append((max(map(half_width, intervals), default=0), row.name))
    if missed := sorted(((width, name) for width, name in widths if width > wanted), reverse=True):
        widest, count = missed[0][0], len(draft.rounds)
        subject = f"The budget of {duration(budget)}" if budget else "The run"
        yield RunWarning(
            WarningCode.PRECISION_MISSED,
            f"{subject} did not reach ±{percent(wanted)} in {len(missed)} of "
            f"{counted(len(rows), 'test')}: {listed(name for _, name in missed)}. The widest "
            f"interval is ±{widest:.2%}, and would need about "
            f"{math.ceil(count * (widest / wanted) ** 2):,} rounds in place of {count}.",
            tests=[name for _, name in missed],
        )
