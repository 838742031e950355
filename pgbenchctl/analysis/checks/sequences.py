"""In a sequence, each step inherits the cluster that the steps before it left."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import listed


def check(draft: Report) -> Iterator[Finding]:
    """Withhold the verdicts of steps that follow a failure on only one of two arms.

    An arm that skipped a step, or crashed in it, goes on with other data and another cache.
    """
    for index, base in draft.pairs():
        causes: set[tuple[int, str]] = set()
        results = []
        for row in draft.tests:
            ours, theirs = row.results[index], row.results[base]
            unequal = ours.evidence.earlier_failures ^ theirs.evidence.earlier_failures
            if unequal and ours.samples and theirs.samples:
                causes |= unequal
                results += draft.result_and_mean(row, index)
        # Among several sources, a run that judged a result itself has given this warning too.
        if not all(result.evidence.judged_in_run for result in results):
            yield Finding(
                WarningCode.SEQUENCE_BROKEN,
                f"{listed(step for _, step in sorted(causes))} failed on only one of "
                f"{draft.arms[base].name} and {draft.arms[index].name}, so the later steps did "
                "not start alike, and get no verdict.",
                [Withholding(result) for result in results],
                remedy="correct that failure, and sweep again",
            )
