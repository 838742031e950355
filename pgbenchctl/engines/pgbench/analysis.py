"""This module checks a run of pgbench's scripts."""

from collections.abc import Iterator

from pgbenchctl.analysis.checks import answers
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.metrics import counter_total
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import STATEMENT_STEP_MS, TestRow, shortest_to_show
from pgbenchctl.analysis.verdicts import Finding, Withholding, never_equivalent_in
from pgbenchctl.analysis.why.plans import was_timed
from pgbenchctl.engines.pgbench import earlier_turns, neighbours
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Fact
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed, percent, with_clients

_FEWEST_FOR_A_P99 = 100
# Two arms' shares of failed transactions may be this far apart, under a rate limit.
_WIDEST_GAP_IN_FAILURES = 0.01


def _different_answers(run: Run, draft: Report) -> Iterator[Finding]:
    for index, base in draft.pairs():
        described, results = [], []
        for script in draft.whole_tests():
            for row in [*draft.statements_of(script).values(), *script.untimed_statements]:
                ours, theirs = row.results[index], row.results[base]
                if difference := answers.difference_in(run, script.test_name, ours, theirs):
                    described.append(f"{row.name} ({difference})")
                    results += [row.results[index], *draft.result_and_mean(script, index)]
        if described:
            yield answers.finding(draft, (index, base), described, results, "--no-check-results")


def _failed_share(result: Result) -> float:
    samples = [sample for sample in result.evidence.samples.values() if sample.rate]
    failed = counter_total(samples, "failed_transactions")
    return failed / ((failed + counter_total(samples, "events")) or 1)


def _withheld_for_unequal_failures(draft: Report, row: TestRow) -> Iterator[Withholding]:
    """A rate falls with each failure, but a latency is only that of the lucky transactions."""
    for index, base in draft.pairs() if row.rate else ():
        gap = _failed_share(row.results[index]) - _failed_share(row.results[base])
        if abs(gap) > _WIDEST_GAP_IN_FAILURES:
            yield from map(Withholding, draft.result_and_mean(row, index))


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
            withholds = list(_withheld_for_unequal_failures(draft, row))
            outcome = "count in tps"
            if row.rate:
                outcome = "have a latency" + (", so there is no verdict" if withholds else "")
            yield Finding(
                WarningCode.TRANSACTIONS_FAILED,
                "Deadlocks or serialization failures in "
                f"{with_clients(row.test_name, row.clients, ' with ')}: {by_arm}. Only "
                f"transactions that succeeded {outcome}.",
                withholds,
                tests=[row.test_name],
                remedy="raise --max-tries",
            )


def _ran_only_in_some_rounds(row: TestRow) -> bool:
    return any(own.value and not own.error and None in own.samples for own in row.results)


def _share_of_the_time(statement: Result, script: Result, clients: int) -> float:
    """Return a statement's share of its script's time, over all rounds."""
    samples = statement.evidence.samples.values()
    seconds = sum((own.seconds or 0) * own.counters.get("executions", 0) for own in samples)
    whole = sum(own.seconds or 0 for own in script.evidence.samples.values()) * clients
    return seconds / whole if whole else 0.0


def _skipped_statements(draft: Report) -> Iterator[Finding]:
    for script in draft.whole_tests():
        rows = list(filter(_ran_only_in_some_rounds, draft.statements_of(script).values()))
        if not rows:
            continue
        weighty = {
            index
            for index, whole in enumerate(script.results)
            if sum(_share_of_the_time(row.results[index], whole, row.clients or 1) for row in rows)
            > draft.margin
        }
        spoilt = [index for index, base in draft.pairs() if {index, base} & weighty]
        yield Finding(
            WarningCode.STATEMENT_SKIPPED,
            f"Some rounds never ran {listed([row.name for row in rows])}, so tps gives that too "
            f"little weight{', and gets no verdict' if spoilt else ''}. Raise --seconds or "
            "--transactions.",
            [Withholding(own) for index in spoilt for own in draft.result_and_mean(script, index)],
            tests=[script.name],
            remedy="raise --seconds",
        )


def _plans_not_timed(draft: Report) -> Iterator[RunWarning]:
    for index, arm in enumerate(draft.arms):
        names = [
            row.name
            for row in draft.tests
            for plans in row.results[index].evidence.plans.values()
            if not all(was_timed(plan.generic, row.results[index]) for plan in plans)
        ]
        if names:
            yield RunWarning(
                WarningCode.PLAN_NOT_TIMED,
                f"On {arm.name}, the plans shown for {listed(names)} are not all that was timed: "
                "the choice between a generic and a custom plan went otherwise there.",
                tests=names,
            )


def _rounded_statements(draft: Report) -> Iterator[RunWarning]:
    rows = [row for row in draft.tests if row.statement]
    shortest_ms = shortest_to_show(draft.margin)
    coarse = [row for row in rows if 0 < (row.results[0].value or 0) < shortest_ms]
    if coarse and draft.pairs():
        yield RunWarning(
            WarningCode.LATENCY_ROUNDED,
            f"pgbench rounds latencies to {STATEMENT_STEP_MS} ms, and intervals allow for that. "
            f"For {counted(len(coarse), 'statement')} under {shortest_ms:.2g} ms, it may be too "
            f"coarse to show {percent(draft.margin)}; tps is not rounded.",
            tests=[row.name for row in coarse],
        )


def _thin_tails(draft: Report) -> Iterator[Finding]:
    rows = [
        row
        for row in draft.tests
        if row.latency == "p99"
        and any(
            sample.rate and (sample.work or 0) < _FEWEST_FOR_A_P99
            for result in row.results
            for sample in result.evidence.samples.values()
        )
    ]
    if rows:
        yield Finding(
            WarningCode.FEW_TRANSACTIONS,
            f"Some rounds had under {_FEWEST_FOR_A_P99} transactions, so that "
            f"{listed(row.name for row in rows)} is only the slowest one there, and is not called "
            "equivalent. Raise --seconds or --rate.",
            never_equivalent_in(result for row in rows for result in row.results),
            remedy="raise --seconds or --rate",
        )


class PgbenchAnalysis(EngineAnalysis):
    runs_scripts = True

    def check(self, run: Run, draft: Report) -> Iterator[RunWarning]:
        yield from answers.check_data(run)
        yield from _conflicts(draft)
        yield from _different_answers(run, draft)
        yield from _skipped_statements(draft)
        yield from earlier_turns.check(run, draft)
        yield from neighbours.check(draft)
        yield from _plans_not_timed(draft)
        yield from _rounded_statements(draft)
        yield from _thin_tails(draft)

    def identity(self, options: RunOptions, row: TestRow) -> dict[str, object]:
        rows = None if options.scale else options.rows
        return {Fact.SCALE: options.scale, Fact.RECONNECTING: "no", Fact.ROWS: rows}
