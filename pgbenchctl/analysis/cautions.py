"""Warnings about the measurement itself."""

from collections.abc import Iterator

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import Report
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed

# A backend reads a few pages of its own binary and catalogs at any time.
_STRAY_READ_BYTES = 2**20


def _unfinished(run: Run, report: Report) -> Iterator[RunWarning]:
    if report.provisional:
        message = f"Provisional: this is {len(report.rounds)} of {run.planned_rounds} rounds."
        if len(arms := {each.arm for each in run.samples}) < len(run.arms):
            message = (
                f"Provisional: this is {len(arms)} of {len(run.arms)} arms in their first round."
            )
        causes = [
            f" On {host.name}: {host.status['message'].rstrip('.')}."
            for host in run.hosts
            if host.status.get("message")
        ]
        yield RunWarning("provisional", message + "".join(causes))
    if len(report.rounds) < stats.FEWEST_ROUNDS and report.pairs():
        message = f"Fewer than {stats.FEWEST_ROUNDS} rounds give no interval, and so no verdict."
        yield RunWarning("few-rounds", message)


def _failures(report: Report) -> Iterator[RunWarning]:
    rows = [(row.name, row.results) for row in report.tests if not row.statement]
    rows.append(("the drain", report.drain))
    by_cause: dict[tuple[str, str], list[str]] = {}
    for name, results in rows:
        for result in results:
            if result.error:
                by_cause.setdefault((result.arm, result.error), []).append(name)
    for (arm, error), names in by_cause.items():
        yield RunWarning("test-failed", f"{listed(names)} failed on {arm}: {error}")


def _plans(report: Report) -> Iterator[RunWarning]:
    # A script's plans are told by statement.
    scripts = {row.group for row in report.tests if row.statement}
    rows = [row for row in report.tests if row.name not in scripts]
    for index, arm in enumerate(report.arms):
        flipped = [
            row.name
            for row in rows
            if any(len(shapes) > 1 for shapes in row.results[index].plans.values())
        ]
        if flipped:
            message = f"On {arm.name}, the plan changed between rounds in {listed(flipped)}."
            yield RunWarning("plan-flipped", message)
    for index, base in report.pairs():
        changed = [
            row.name
            for row in rows
            if not same_plans(row.results[index].plans, row.results[base].plans)
        ]
        if changed:
            arms = f"{report.arms[base].name} and {report.arms[index].name}"
            yield RunWarning("plans-differ", f"{arms} ran different plans in {listed(changed)}.")


def same_plans(ours: dict[str, list[str]], theirs: dict[str, list[str]]) -> bool:
    return all(set(ours[name]) == set(theirs[name]) for name in ours.keys() & theirs.keys())


def _conditions(run: Run, report: Report) -> Iterator[RunWarning]:
    read = [
        each.test
        for each in run.samples
        if each.test != DRAIN and each.counters.get("disk_read_bytes", 0) > _STRAY_READ_BYTES
    ]
    # The Insert Benchmark says of each step how much it read.
    if (
        read
        and not (run.schedule and run.schedule.io_bound)
        and run.options.get("engine") != "insert"
    ):
        yield RunWarning(
            "disk-reads", f"The data should be cached, but {listed(read)} read from disk."
        )

    client_bound, retried, missing = [], [], []
    for row in report.tests:
        counts = [(e.arm, e.metrics["ignored_errors"] or 0) for e in row.results if e.value]
        if any(count for _, count in counts):
            retried.append(f"{row.name} ({', '.join(f'{n:,.0f} on {arm}' for arm, n in counts)})")
        for metrics in (each.metrics for each in row.results):
            if (metrics["client_cpu_us_per_op"] or 0) > (metrics["server_cpu_us_per_op"] or 0):
                client_bound.append(row.name)
            if row.name.startswith("delete") and metrics["rows_per_op"] not in (None, 1):
                missing.append(row.name)
    if missing:
        message = f"The tables are so small that {listed(missing)} ran out of rows. Raise --rows."
        yield RunWarning("rows-ran-out", message)
    if client_bound:
        yield RunWarning(
            "client-bound",
            f"The client used more CPU than the server in {listed(client_bound)}, so a change in "
            "the server shows at less than half its size there.",
        )
    if retried:
        message = f"Events were redone after a deadlock or conflict in {listed(retried)}."
        yield RunWarning("ignored-errors", message)

    wanted = run.options["transactions"]
    for quota in run.schedule.quotas if run.schedule else []:
        if wanted and quota["events"] < wanted:
            yield RunWarning(
                "work-capped",
                f"{quota['test']} ran {counted(quota['events'], 'event')} per client, not "
                f"{wanted:,}, so that each found a row. Raise --rows for more.",
            )


def of(run: Run, report: Report) -> list[RunWarning]:
    return [
        *_unfinished(run, report),
        *_failures(report),
        *_plans(report),
        *_conditions(run, report),
    ]
