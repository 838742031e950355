"""These checks look at how a run's tests went."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.differences import same_plans
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed

# A backend reads a few pages of its own binary and catalogs at any time.
_STRAY_READ_BYTES = 2**20
# A client's own work between its statements takes less than this share of its time.
_MOST_IDLE_SHARE = 0.15
# A client that uses less than this share of a CPU holds nothing up.
_BUSY_SHARE = 0.05


def _unfinished(run: Run, draft: Report) -> Iterator[RunWarning]:
    if draft.provisional:
        done = f"{len(draft.rounds)} of {run.planned_rounds} rounds"
        if len(arms := {sample.arm for sample in run.samples}) < len(run.arms):
            done = f"{len(arms)} of {len(run.arms)} servers in their first round"
        causes = "".join(
            f" On {host.name}: {host.status.message.rstrip('.')}."
            for host in run.hosts
            if host.status.message
        )
        yield RunWarning(WarningCode.PROVISIONAL, f"Provisional: this is {done}.{causes}")
    if len(draft.rounds) < stats.FEWEST_ROUNDS and draft.pairs():
        message = f"Fewer than {stats.FEWEST_ROUNDS} rounds give no interval, and so no verdict."
        yield RunWarning(WarningCode.FEW_ROUNDS, message)


def _screening(draft: Report) -> Iterator[RunWarning]:
    if not (screening := draft.screening_rounds):
        return
    suspects = {row.name for row in draft.tests if row.suspect}
    message = f"All tests were screened in {counted(screening, 'round')}."
    if suspects:
        message += (
            f" The {counted(len(suspects), 'suspect')} went on, to be judged on "
            f"{counted(len(draft.rounds) - screening, 'fresh round')} alone. The figures of the "
            "other tests, and the groups' means, are from the screening."
        )
    yield RunWarning(WarningCode.SCREENED, f"{message} Only a suspect can be slower or faster.")


def _failures(draft: Report) -> Iterator[RunWarning]:
    rows = [(row.test_name, row.results) for row in draft.whole_tests()]
    by_cause: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, results in [*rows, ("the drain", draft.drain)]:
        for result in results:
            if result.error:
                by_cause[result.arm, result.error].append(name)
    for (arm, error), names in by_cause.items():
        message = f"{listed(names)} failed on {arm}: {error}"
        yield RunWarning(WarningCode.TEST_FAILED, message, tests=names)


def _plans(draft: Report) -> Iterator[RunWarning]:
    # A script's plans are reported by statement.
    scripts = {row.group for row in draft.tests if row.statement}
    rows = [row for row in draft.tests if row.name not in scripts and row.latency in (None, "mean")]
    for index, arm in enumerate(draft.arms):
        flipped = [
            row.name
            for row in rows
            if any(len(shapes) > 1 for shapes in row.results[index].plans.values())
        ]
        if flipped:
            message = f"On {arm.name}, the plan changed between rounds in {listed(flipped)}."
            yield RunWarning(WarningCode.PLAN_FLIPPED, message, tests=flipped)
    for index, base in draft.pairs():
        changed = [
            row.name for row in rows if not same_plans(row.results[index], row.results[base])
        ]
        if changed:
            arms = f"{draft.arms[base].name} and {draft.arms[index].name}"
            message = f"{arms} ran different plans in {listed(changed)}."
            yield RunWarning(WarningCode.PLANS_DIFFER, message, tests=changed)


def _read_the_disk(samples: Iterable[Sample]) -> bool:
    return any(own.counters.get("disk_read_bytes", 0) > _STRAY_READ_BYTES for own in samples)


def _withholdings(draft: Report, row: TestRow, indexes: list[int]) -> list[Withholding]:
    """Withhold these arms' results of the test, of its statements and of its group."""
    results = []
    for index in indexes:
        results += draft.result_and_mean(row, index)
        results += [own.results[index] for own in draft.statements_of(row).values()]
    return list(map(Withholding, results))


def _disk_reads(run: Run, draft: Report, expected: set[str]) -> Iterator[RunWarning]:
    tests = [own.test for own in run.samples if own.test not in expected and _read_the_disk([own])]
    if not tests or (run.schedule and run.schedule.io_bound):
        return
    quotas = run.schedule.quotas if run.schedule else []
    stopped = {(quota.test, quota.clients) for quota in quotas if quota.suspend_after_seconds}
    withheld = []
    for row in draft.whole_tests():
        if (row.name, row.clients) in stopped:
            read = [_read_the_disk(own.evidence.samples.values()) for own in row.results]
            spoilt = [index for index, base in draft.pairs() if read[index] or read[base]]
            withheld += _withholdings(draft, row, spoilt)
    message = f"The data should be cached, but {listed(tests)} read from disk."
    if withheld:
        message += " Reads go on while a backend is stopped, so a test cut that way has no verdict."
    remedy = "add --schedule serial"
    yield Finding(WarningCode.DISK_READS, message, withheld, tests=tests, remedy=remedy)


def _clients_at_work(result: Result) -> float | None:
    """Return the rate times the mean latency, which by Little's law is the number of clients."""
    samples = [own for own in result.evidence.samples.values() if "latency_seconds" in own.counters]
    seconds = sum(own.seconds or 0 for own in samples)
    return sum(own.counters["latency_seconds"] for own in samples) / seconds if seconds else None


def _waiting_clients(draft: Report) -> Iterator[Finding]:
    for row in draft.whole_tests():
        clients = row.clients or 1
        at_work = [_clients_at_work(result) or clients for result in row.results]
        astray = [abs(count / clients - 1) > _MOST_IDLE_SHARE for count in at_work]
        if clients == 1 or not any(astray):
            continue
        # Where two arms are astray alike, their rates and their latencies give the same ratio.
        spoilt = [
            index
            for index, base in draft.pairs()
            if (astray[index] or astray[base])
            and abs(at_work[index] / at_work[base] - 1) > draft.margin
        ]
        found = (
            f"{count:.1f} on {own.arm}" for count, own in zip(at_work, row.results, strict=True)
        )
        yield Finding(
            WarningCode.CLIENTS_WAITED,
            f"In {row.name}, the rate times the mean latency is {', '.join(found)}, and should be "
            f"the {clients} clients. They spent time away from the server"
            f"{', so there is no verdict' if spoilt else ''}. Use fewer clients, or more CPUs.",
            _withholdings(draft, row, spoilt),
            tests=[row.name],
            remedy="use fewer clients, or more CPUs",
        )


def _metrics(draft: Report, engine: EngineAnalysis) -> Iterator[RunWarning]:
    out_of_rows, client_bound, redone = [], [], {}
    for row in draft.tests:
        for result in row.results:
            metrics, client_us = result.metrics, result.metrics["client_cpu_us_per_op"] or 0
            deletes = row.name.startswith("delete") and not engine.runs_scripts
            if deletes and metrics["rows_per_op"] not in (None, 1):
                out_of_rows.append(row.name)
            # Where the time goes into waits, neither's CPU matters.
            is_busy = client_us / 1e6 * (row.rate or result.value or 0) > _BUSY_SHARE * (
                row.clients or 1
            )
            if is_busy and client_us > (metrics["server_cpu_us_per_op"] or 0):
                client_bound.append(row.test_name)
        errors = {own.arm: own.metrics["ignored_errors"] or 0 for own in row.results if own.value}
        if any(errors.values()):
            counts = ", ".join(f"{count:,.0f} on {arm}" for arm, count in errors.items())
            redone[f"{row.name} ({counts})"] = row.name
    if out_of_rows:
        yield RunWarning(
            WarningCode.ROWS_RAN_OUT,
            f"The tables are so small that {listed(out_of_rows)} ran out of rows. Raise --rows.",
            tests=out_of_rows,
        )
    if client_bound:
        yield RunWarning(
            WarningCode.CLIENT_BOUND,
            f"The client used more CPU than the server in {listed(client_bound)}, so a change in "
            "the server shows at less than half its size there.",
            tests=client_bound,
        )
    if redone:
        message = f"Events were redone after a deadlock or conflict in {listed(redone)}."
        yield RunWarning(WarningCode.IGNORED_ERRORS, message, tests=list(redone.values()))


def _capped_work(run: Run) -> Iterator[RunWarning]:
    wanted = run.options.transactions
    for quota in run.schedule.quotas if run.schedule else []:
        if wanted and quota.events < wanted:
            yield RunWarning(
                WarningCode.WORK_CAPPED,
                f"{quota.test} ran {counted(quota.events, 'event')} per client, not "
                f"{wanted:,}, so that each found a row. More --rows or values allow more.",
                tests=[quota.test],
            )


def check(run: Run, draft: Report, engine: EngineAnalysis) -> Iterator[RunWarning]:
    yield from _unfinished(run, draft)
    yield from _screening(draft)
    yield from _failures(draft)
    yield from _plans(draft)
    yield from _disk_reads(run, draft, {DRAIN, *engine.expects_disk_reads(run)})
    yield from _waiting_clients(draft)
    yield from _metrics(draft, engine)
    yield from _capped_work(run)
