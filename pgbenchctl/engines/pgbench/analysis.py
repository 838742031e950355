"""This module checks a run of pgbench's scripts."""

from collections.abc import Iterator

from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.model import STATEMENT_STEP_MS, Report, TestRow, shortest_to_show
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Fact
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed, percent, with_clients


def _different_rows(run: Run) -> Iterator[RunWarning]:
    by_arm = list(run.schedule.table_checksums.values()) if run.schedule else []
    tables = sorted({table for checksums in by_arm for table in checksums})
    differing = [name for name in tables if len({checksums.get(name) for checksums in by_arm}) > 1]
    if differing:
        yield RunWarning(
            WarningCode.DATA_DIFFERS,
            f"The setup gave the arms different rows in {listed(differing)}, which no interval "
            "shows. Avoid the clock and gen_random_uuid(), and random() if the arms are on both "
            "sides of PostgreSQL 15; or load the rows from a file.",
        )


def _conflicts(draft: Report) -> Iterator[RunWarning]:
    for row in draft.whole_tests():
        counts = [
            (own.arm, own.metrics["failed_transactions"] or 0, own.metrics["retries"] or 0)
            for own in row.results
        ]
        if any(failed or retried for _, failed, retried in counts):
            by_arm = "; ".join(
                f"{failed:,.0f} failed and {retried:,.0f} retried on {arm}"
                for arm, failed, retried in counts
            )
            yield RunWarning(
                WarningCode.TRANSACTIONS_FAILED,
                "Deadlocks or serialization failures in "
                f"{with_clients(row.name, row.clients, ' with ')}: {by_arm}. Only "
                "transactions that succeeded count in tps.",
            )


def _ran_only_in_some_rounds(row: TestRow) -> bool:
    return any(own.value and not own.error and None in own.samples for own in row.results)


def _statements(draft: Report) -> Iterator[RunWarning]:
    rows = [row for row in draft.tests if row.statement]
    if names := [row.name for row in rows if _ran_only_in_some_rounds(row)]:
        yield RunWarning(
            WarningCode.STATEMENT_SKIPPED,
            f"Some rounds never ran {listed(names)}, so tps gives that too little weight. "
            "Raise --seconds or --transactions.",
        )
    shortest_ms = shortest_to_show(draft.margin)
    coarse = [row for row in rows if 0 < (row.results[0].value or 0) < shortest_ms]
    if coarse and draft.pairs():
        yield RunWarning(
            WarningCode.LATENCY_ROUNDED,
            f"pgbench rounds latencies to {STATEMENT_STEP_MS} ms, and intervals allow for that. "
            f"For {counted(len(coarse), 'statement')} under {shortest_ms:.2g} ms, it may be too "
            f"coarse to show {percent(draft.margin)}; tps is not rounded.",
        )


class PgbenchAnalysis(EngineAnalysis):
    runs_scripts = True

    def check(self, run: Run, draft: Report) -> Iterator[RunWarning]:
        yield from _different_rows(run)
        yield from _conflicts(draft)
        yield from _statements(draft)

    def identity(self, options: RunOptions, row: TestRow) -> dict[str, object]:
        rows = None if options.scale else options.rows
        return {Fact.SCALE: options.scale, Fact.RECONNECTING: "no", Fact.ROWS: rows}
