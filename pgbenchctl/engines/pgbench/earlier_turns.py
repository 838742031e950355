"""This check is for samples of an earlier release, whose turns lasted until the last client ended.

They lack the counter `latency_seconds`, so the statements' latencies stand in for it.
"""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Run
from pgbenchctl.model.suite.scripts import ScriptSuite
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import with_clients


def _is_earlier(result: Result) -> bool:
    # A sample with conflicts never has the counter.
    if result.metrics["failed_transactions"] or result.metrics["retries"]:
        return False
    return any("latency_seconds" not in own.counters for own in result.evidence.samples.values())


def _clients_at_work(run: Run, draft: Report, row: TestRow, index: int) -> float:
    """Return the tps times the mean latency, which branches that were not taken make too high."""
    tests = run.suite.tests if isinstance(run.suite, ScriptSuite) else ()
    scripts = [script for test in tests if test.name == row.name for script in test.scripts]
    total_weight = sum(script.weight for script in scripts)
    shares = {script.name: script.weight / total_weight for script in scripts}
    milliseconds = sum(
        shares.get(label.partition(" #")[0], 1) * (statement.results[index].value or 0)
        for label, statement in draft.statements_of(row).items()
    )
    return milliseconds / 1000 * (row.results[index].value or 0)


def check(run: Run, draft: Report) -> Iterator[Finding]:
    for row in draft.whole_tests():
        if not row.clients or row.clients == 1:
            continue
        waited = {
            index
            for index, result in enumerate(row.results)
            if _is_earlier(result)
            and 0 < _clients_at_work(run, draft, row, index) < row.clients / 2
        }
        if spoilt := [index for index, base in draft.pairs() if {index, base} & waited]:
            yield Finding(
                WarningCode.CLIENTS_WAITED,
                f"In {with_clients(row.name, row.clients, ' with ')}, an earlier release let the "
                "clients wait for each other over half of the time, so tps has no verdict. Run it "
                "again.",
                [Withholding(own) for index in spoilt for own in draft.result_and_mean(row, index)],
                remedy="sweep again",
            )
