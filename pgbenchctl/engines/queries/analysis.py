"""This module checks a run of the user's own queries. What befalls one costs only its own row."""

import re
from collections.abc import Iterator

from pgbenchctl.analysis.checks import answers
from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.metrics import counter_total
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding, never_equivalent_in
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.suite.queries import CORE, QuerySuite, QueryTest
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.suites.queries.nodes import missing_nodes
from pgbenchctl.wording import counted, listed

# A write has run out of rows if it is timed on less than this share of those that it first found.
_LEAST_SHARE_OF_ROWS = 0.5
_CHANGES_ROWS = ("Insert", "Update", "Delete", "Merge")
_READS_A_TABLE = re.compile("(Seq|Index|Only|Heap) Scan")
_Tested = list[tuple[TestRow, QueryTest]]


def _tests_of(run: Run) -> tuple[QueryTest, ...]:
    return run.suite.tests if isinstance(run.suite, QuerySuite) else ()


def _tested(run: Run, draft: Report) -> _Tested:
    """Return each row with its test."""
    tests = {test.name: test for test in _tests_of(run)}
    return [(row, tests[row.name]) for row in draft.tests if row.name in tests]


def _total(result: Result, counter: str) -> float:
    return counter_total(result.evidence.samples.values(), counter)


def _timed_rows_differ(ours: Result, theirs: Result) -> str | None:
    """Say how the rows of the timed part differ, which has more values than the answers cover."""
    pairs = [
        (sample.counters.get("rows", 0), other.counters.get("rows", 0), other.answers or [])
        for number, sample in ours.evidence.samples.items()
        if sample.rate and sample.has_fixed_work
        if (other := theirs.evidence.samples.get(number)) and other.rate
    ]
    passes = max((passes for _, _, passes in pairs), key=len, default=[])
    differing = [(rows, base_rows) for rows, base_rows, _ in pairs if rows != base_rows]
    # A single difference may come from the clock.
    if not answers.is_repeatable(passes) or len(differing) < 2:
        return None
    return f"{counted(round(differing[0][0]), 'row')} against {differing[0][1]:,.0f} in a round"


def _difference(run: Run, row: TestRow, index: int, base: int) -> str | None:
    ours, theirs = row.results[index], row.results[base]
    if ours.error or theirs.error:
        return None
    same_data = answers.have_same_data(run, row.name, ours.arm, theirs.arm)
    found = answers.difference_in(run, row.name, ours, theirs)
    return found or (_timed_rows_differ(ours, theirs) if same_data else None)


def _different_answers(run: Run, draft: Report) -> Iterator[Finding]:
    for index, base in draft.pairs():
        differences = ((row, _difference(run, row, index, base)) for row in draft.tests)
        if found := [(row, difference) for row, difference in differences if difference]:
            described = [f"{row.name} ({difference})" for row, difference in found]
            results = [row.results[index] for row, _ in found]
            remedy = "`check: off` to its test, or --no-check-results"
            yield answers.finding(draft, (index, base), described, results, remedy)


def _unchecked_answers(run: Run, draft: Report, tested: _Tested) -> Iterator[RunWarning]:
    # A user can do nothing about the tests of the core suite.
    if not run.options.check_results or run.options.suite == CORE:
        return
    checked = [row for row, test in tested if test.checks_results and test.measure == "execution"]
    names = [
        row.name
        for row in checked
        for index, base in draft.pairs()
        if not row.results[index].evidence.is_outside_means
        and not answers.compares_all_values(run, row.name, row.results[index], row.results[base])
    ]
    if names:
        yield RunWarning(
            WarningCode.RESULTS_UNCHECKED,
            f"Not every value could be compared in {listed(names)}. Such a query leaves the "
            "server a choice of rows, varies by itself, or asks about the server.",
            tests=names,
        )


def _omitted(draft: Report, rows: list[TestRow], omission: Omission) -> list[Withholding]:
    return [
        Withholding(row.results[index])
        for row in rows
        for index, base in draft.pairs()
        if row.omission(index, base) is omission
    ]


def _omissions(draft: Report) -> Iterator[Finding]:
    for index, arm in enumerate(draft.arms):
        if rows := [row for row in draft.tests if row.results[index].omission is Omission.ABSENT]:
            message = f"Only for versions after {arm.name}: {listed(row.name for row in rows)}."
            yield Finding(WarningCode.TEST_ABSENT, message, _omitted(draft, rows, Omission.ABSENT))
    untimed = [row for row in draft.tests if row.results[0].omission is Omission.NOT_TIMED]
    sentences = []
    if planned := [row.name for row in untimed if row.results[0].plans]:
        sentences.append(f"Only the generic plans are compared in {listed(planned)}.")
    for row in untimed:
        if not row.results[0].plans:
            error = next(iter(row.results[0].evidence.samples.values())).invalid
            sentences.append(f"No server can plan {row.name} without values: {error}.")
    if untimed:
        yield Finding(
            WarningCode.NOT_TIMED,
            f"For want of values, {counted(len(untimed), 'query')} could not be timed. "
            f"{' '.join(sentences)} A server log, as a second --queries, gives values.",
            _omitted(draft, untimed, Omission.NOT_TIMED),
        )


def _never_equivalent(draft: Report, rows: list[TestRow], arm: int) -> list[Withholding]:
    """Keep these rows from being equivalent wherever this arm is compared, or is the base."""
    compared = [index for index, base in draft.pairs() if arm in (index, base)]
    return never_equivalent_in(
        result for row in rows for index in compared for result in draft.result_and_mean(row, index)
    )


def _unexpected_plans(draft: Report, tested: _Tested) -> Iterator[Finding]:
    for index, arm in enumerate(draft.arms):
        rows, described = [], []
        for row, test in tested:
            by_round = (own.plans.values() for own in row.results[index].evidence.samples.values())
            nodes = ([node for plan in plans for node in plan.nodes] for plans in by_round if plans)
            if missing := [
                name for own in nodes for name in missing_nodes(test.expected_nodes, own)
            ]:
                rows.append(row)
                described.append(f"{row.name} has no {listed(missing)}")
        if rows:
            yield Finding(
                WarningCode.PLAN_UNEXPECTED,
                f"On {arm.name}, the plan of {listed(described)}. Such a test may not measure what "
                "it was written for, so it is not called equivalent.",
                _never_equivalent(draft, rows, index),
                remedy="change the test, or its `expect`",
            )


def _has_run_dry(result: Result) -> bool:
    """Tell if a write changed no row, or far fewer than it did on the data as it was loaded."""
    roots = (plan.nodes[0] for plans in result.evidence.plans.values() for plan in plans)
    if not result.value or not any(root.startswith(_CHANGES_ROWS) for root in roots):
        return False
    samples = [sample for sample in result.evidence.samples.values() if sample.rate]
    first = next(iter(samples[-1].answers or ()), None)
    expected = first.rows / first.executions if first and len(samples) > 1 else 0
    rows = result.metrics["rows_per_op"] or 0
    return not rows or rows < _LEAST_SHARE_OF_ROWS * expected


def _dry_writes(draft: Report, tested: _Tested) -> Iterator[Finding]:
    executed = [row for row, test in tested if test.measure == "execution"]
    arms = range(len(draft.arms))
    dry = [[row for row in executed if _has_run_dry(row.results[arm])] for arm in arms]
    if names := [row.name for rows in dry for row in rows]:
        yield Finding(
            WarningCode.ROWS_RAN_OUT,
            f"Few rows or none were changed by {listed(names)}. Such a write is not called "
            "equivalent: give it values that the data has, or restore its rows with `before` or "
            "`rollback`.",
            [own for arm, rows in enumerate(dry) for own in _never_equivalent(draft, rows, arm)],
            tests=names,
            remedy="give it values that the data has, or add `rollback` to its test",
        )


def _empty_tables(run: Run, draft: Report, tested: _Tested) -> Iterator[Finding]:
    by_snapshot = run.schedule.checksums if run.schedule else {}
    # A table without rows has an empty checksum.
    empty = {
        snapshot
        for snapshot, by_arm in by_snapshot.items()
        if {checksum for own in by_arm.values() for checksum in own.values()} == {""}
    }
    rows = [
        row
        for row, test in tested
        if test.snapshot in empty
        and test.measure == "execution"
        and not (test.writes or any(arm.setup for arm in run.arms))
        and any(
            _READS_A_TABLE.search(shape) for own in row.results[0].plans.values() for shape in own
        )
    ]
    if rows:
        yield Finding(
            WarningCode.TABLES_EMPTY,
            f"The setup left every table empty, so {listed(row.name for row in rows)} had nothing "
            "to read. Such a query is not called equivalent: load the data too.",
            [own for base in draft.families() for own in _never_equivalent(draft, rows, base)],
            remedy="load the data too, with --setup",
        )


def _overridden_settings(draft: Report, tested: _Tested) -> Iterator[Finding]:
    for index, base in draft.pairs():
        differing = set(asked_differences(draft.arms[index], draft.arms[base]))
        overridden = ((row, differing & {*test.settings, *test.config}) for row, test in tested)
        if found := [(row, own) for row, own in overridden if own]:
            names = sorted({name for _, own in found for name in own})
            results = (own for row, _ in found for own in draft.result_and_mean(row, index))
            yield Finding(
                WarningCode.NOT_EXERCISED,
                f"{draft.arms[base].name} and {draft.arms[index].name} differ in {listed(names)}, "
                f"but the settings of {listed(row.name for row, _ in found)} override that, so "
                "such a test is not called equivalent.",
                never_equivalent_in(results),
                remedy=f"take {listed(names)} out of the test's own settings",
            )


def _warm_caches(draft: Report) -> Iterator[Finding]:
    rows = [
        row for row in draft.tests if any(_total(own, "warm_executions") for own in row.results)
    ]
    if rows:
        pairs = draft.pairs()
        results = [
            own for row in rows for index, _ in pairs for own in draft.result_and_mean(row, index)
        ]
        yield Finding(
            WarningCode.CACHE_NOT_COLD,
            f"Some executions of {listed(row.name for row in rows)} read nothing from disk, so "
            "there is no verdict. Either they need no table, or the file system keeps its pages, "
            "as tmpfs and ZFS do: then choose another --work-dir.",
            [Withholding(result, keeps_interval=True) for result in results],
            remedy="choose a --work-dir on another file system",
        )


def _weight(rows: list[TestRow]) -> float:
    return sum(row.weight or 0 for row in rows)


def _partial_workloads(draft: Report) -> Iterator[Finding]:
    for index, _ in draft.pairs():
        left_out = [row for row in draft.tests if row.results[index].evidence.is_outside_means]
        groups = [
            group
            for group in draft.groups
            if group.is_workload and any(map(group.includes, left_out))
        ]
        if groups:
            share = _weight(left_out) / _weight(draft.tests)
            yield Finding(
                WarningCode.WORKLOAD_PARTIAL,
                f"On {draft.arms[index].name}, the workload's ratio leaves out "
                f"{listed(row.name for row in left_out)}, with {share:.1%} of its "
                "executions, so the workload is not called equivalent.",
                never_equivalent_in(group.results[index] for group in groups),
            )


def _unfit_calls(draft: Report) -> Iterator[RunWarning]:
    failing = [
        row for row in draft.tests if row.is_logged and all(own.error for own in row.results)
    ]
    if failing:
        yield RunWarning(
            WarningCode.QUERIES_UNFIT,
            f"No server can run {listed(row.name for row in failing)}. Such a query may be of "
            "another database, or need its session's search_path, role or temporary tables.",
            tests=[row.name for row in failing],
        )
    if names := [row.name for row in draft.tests if _total(row.results[0], "rejected_calls")]:
        yield RunWarning(
            WarningCode.QUERIES_UNFIT,
            f"Some logged calls of {listed(names)} break a constraint of the loaded data, and are "
            "left out. A dump from just before the log fits it best.",
            tests=names,
        )


class QueryAnalysis(EngineAnalysis):
    title = "the native client"
    runs_scripts = True
    own_group = ("queries", "queries")

    def screen(self, run: Run, draft: Report, pairs: list[tuple[int, int]]) -> None:
        for row, test in _tested(run, draft):
            row.sql = ";\n".join(statement.text for statement in test.statements)
            row.is_logged = test.is_logged
            if test.measure == "generic plan" and all(result.error for result in row.results):
                # Without values, a statement's types may be unknown. That is no arm's failure.
                for result in row.results:
                    result.error, result.failure, result.omission = None, None, Omission.NOT_TIMED
            for index, base in pairs:
                ours, theirs = row.results[index], row.results[base]
                is_measured = all(own.value and not own.error for own in (ours, theirs))
                differs = is_measured and _difference(run, row, index, base)
                ours.evidence.rows_may_differ = True
                ours.evidence.is_outside_means = bool(differs) or not is_measured

    def check(self, run: Run, draft: Report) -> Iterator[RunWarning]:
        tested = _tested(run, draft)
        yield from answers.check_data(run)
        yield from _different_answers(run, draft)
        yield from _unchecked_answers(run, draft, tested)
        yield from _omissions(draft)
        yield from _empty_tables(run, draft, tested)
        yield from _unexpected_plans(draft, tested)
        yield from _dry_writes(draft, tested)
        yield from _overridden_settings(draft, tested)
        yield from _warm_caches(draft)
        yield from _partial_workloads(draft)
        yield from _unfit_calls(draft)

    def identity(self, options: RunOptions, row: TestRow) -> dict[str, object]:
        return {}

    def expects_disk_reads(self, run: Run) -> list[str]:
        return [test.name for test in _tests_of(run) if test.is_cold]
