"""This check finds settings that differ between two arms, but that the run never put to work.

Such arms look the same whatever the setting is worth, so they are not called equivalent.
"""

import re
from collections.abc import Iterator, Mapping

from pgbenchctl.analysis.checks.idle.memory import idle_in_memory
from pgbenchctl.analysis.checks.idle.pair import Idle, Pair
from pgbenchctl.analysis.checks.idle.queries import idle_in_queries, idle_in_workers
from pgbenchctl.analysis.checks.idle.writes import idle_in_writes
from pgbenchctl.analysis.differences import asked_differences, unread_differences
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.verdicts import Finding, never_equivalent
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import listed


def check(run: Run, draft: Report, decided: Mapping[Result, Result]) -> Iterator[Finding]:
    for index, base_index in draft.pairs():
        arm, base = run.arms[index], run.arms[base_index]
        samples = [
            sample
            for sample in run.samples
            if sample.arm in (arm.name, base.name) and sample.test != DRAIN and sample.rate
        ]
        results = [(decided[row.results[index]], row.results[base_index]) for row in draft.tests]
        pair, unread = Pair(run, (arm, base), samples, results), unread_differences(arm, base)
        differing = asked_differences(arm, base) + unread
        # An arm that failed throughout shows nothing of what its settings had to do.
        if len({sample.arm for sample in samples}) < 2 and any(own.failure for own, _ in results):
            continue
        for idle in (
            *idle_in_writes(pair),
            *idle_in_memory(pair),
            *idle_in_queries(pair),
            *idle_in_workers(pair),
            Idle("|".join(map(re.escape, unread)), "no loaded library reads it", "preload one"),
        ):
            if untested := [name for name in differing if re.fullmatch(idle.pattern, name)]:
                differing = [name for name in differing if name not in untested]
                yield Finding(
                    WarningCode.NOT_EXERCISED,
                    f"{base.name} and {arm.name} differ in {listed(untested)}, but {idle.reason}, "
                    f"so nothing is called equivalent. To test it, {idle.advice}.",
                    never_equivalent(draft, index),
                    remedy=idle.advice,
                )
