"""This module checks a run of the published protocol, whose steps inherit each other's cluster."""

from collections import defaultdict
from collections.abc import Iterator

from pgbenchctl.analysis.checks import sequences
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

_NOTABLE_MISSES = 0.1


class SysbenchAnalysis(EngineAnalysis):
    def add_figures(self, run: Run, draft: Report) -> None:
        """Record with each result which earlier steps had failed on its arm."""
        evidence = {
            (result.arm, row.name, row.clients): result.evidence
            for row in draft.tests
            for result in row.results
        }
        so_far: dict[tuple[str, int], set[tuple[int, str]]] = defaultdict(set)
        for sample in run.samples:
            failures = so_far[sample.arm, sample.round]
            if sample.counters.get("failed_warm_ups"):
                failures.add((sample.round, f"a warm-up before {sample.test}"))
            if own := evidence.get((sample.arm, sample.test, sample.clients)):
                own.earlier_failures |= failures
            if sample.invalid:
                failures.add((sample.round, sample.test))

    def check(self, run: Run, draft: Report) -> Iterator[RunWarning]:
        yield from sequences.check(draft)
        if arms := [sample.arm for sample in run.samples if sample.counters.get("failed_warm_ups")]:
            message = f"A warm-up step failed on {listed(arms)}. Its output, under raw/, says why."
            yield RunWarning(WarningCode.WARM_UP_FAILED, message)
        deletes = [sample.counters for sample in run.samples if "missed_deletes" in sample.counters]
        missed = max((counts["missed_deletes"] / counts["events"] for counts in deletes), default=0)
        if missed > _NOTABLE_MISSES:
            yield RunWarning(
                WarningCode.DELETES_MISSED,
                f"Up to {missed:.0%} of the deletes found no row, and still count, as published. "
                "Raise --rows for a test of deleting.",
            )
        if missing := run.facts and run.facts.missing_programs:
            message = f"The host lacks {listed(missing)}, so that output was not kept."
            yield RunWarning(WarningCode.MONITOR_MISSING, message)

    def seconds(self, options: RunOptions, row: TestRow) -> float | None:
        # The published protocol runs this write test for as long as the reads.
        if row.name.startswith("write-only"):
            return options.seconds
        return super().seconds(options, row)
