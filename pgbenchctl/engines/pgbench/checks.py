"""Warnings about a run under pgbench."""

from collections.abc import Iterator

from pgbenchctl.analysis.model import Report, TestRow
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed, percent, with_clients

_PGBENCH_STEP_MS = 0.001


def shortest_to_show(share: float) -> float:
    """The latency in ms below which rounding can hide a change of that size."""
    return 2 * _PGBENCH_STEP_MS / share


def _conflicts(report: Report) -> Iterator[RunWarning]:
    for row in (each for each in report.tests if not each.statement):
        counts = [
            (each.arm, each.metrics["failed_transactions"] or 0, each.metrics["retries"] or 0)
            for each in row.results
        ]
        if any(failed or retried for _, failed, retried in counts):
            by_arm = [f"{f:,.0f} failed and {r:,.0f} retried on {arm}" for arm, f, r in counts]
            yield RunWarning(
                "transactions-failed",
                "Deadlocks or serialization failures in "
                f"{with_clients(row.name, row.clients, ' with ')}: {'; '.join(by_arm)}. Only "
                "transactions that succeeded count in tps.",
            )


def _rounding(report: Report) -> Iterator[RunWarning]:
    shortest_ms = shortest_to_show(report.margin)
    times = [row.results[0].value for row in report.tests if row.statement]
    if report.pairs() and (coarse := [each for each in times if each and each < shortest_ms]):
        yield RunWarning(
            "latency-rounded",
            f"pgbench rounds latencies to {_PGBENCH_STEP_MS} ms, and intervals allow for that. For "
            f"{counted(len(coarse), 'statement')} under {shortest_ms:.2g} ms, it may be too coarse "
            f"to show {percent(report.margin)}; tps is not rounded.",
        )


def _ran_now_and_then(row: TestRow) -> bool:
    return any(each.value and not each.error and None in each.samples for each in row.results)


def _unsteady(report: Report) -> Iterator[RunWarning]:
    if names := [row.name for row in report.tests if row.statement and _ran_now_and_then(row)]:
        yield RunWarning(
            "statement-skipped",
            f"Some rounds never ran {listed(names)}, so tps gives that too little weight. "
            "Raise --seconds or --transactions.",
        )


def _data(run: Run) -> Iterator[RunWarning]:
    by_arm = list(run.schedule.table_checksums.values()) if run.schedule else []
    tables = sorted({table for each in by_arm for table in each})
    if differing := [table for table in tables if len({each.get(table) for each in by_arm}) > 1]:
        yield RunWarning(
            "data-differs",
            f"The setup gave the arms different rows in {listed(differing)}, which no interval "
            "shows. Avoid the clock and gen_random_uuid(), and random() if the arms are on both "
            "sides of PostgreSQL 15; or load the rows from a file.",
        )


def of(run: Run, report: Report) -> list[RunWarning]:
    return [*_data(run), *_conflicts(report), *_unsteady(report), *_rounding(report)]
