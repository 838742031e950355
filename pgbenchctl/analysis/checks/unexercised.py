"""This check finds settings that differ between two arms, but that the run never put to work.

Such arms look the same whatever the setting is worth, so they are not called equivalent.
"""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pgbenchctl.analysis.differences import asked_differences, same_plans, unread_differences
from pgbenchctl.analysis.metrics import per_operation
from pgbenchctl.analysis.model import Report, Result
from pgbenchctl.analysis.verdicts import Finding, never_equivalent
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.units import parse_size
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import counted, listed

_SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86400}
# Even after the warm-up has dirtied every page, up to this many full-page images are written.
_STRAY_IMAGES_PER_OPERATION = 0.02
_CHECKPOINT_SETTINGS = r"(max|min)_wal_size|checkpoint_.*"
_PER_QUERY, _IN_ALL = "max_parallel_workers_per_gather", "max_parallel_workers"


class _Idle(NamedTuple):
    """Idle settings had nothing to do in a run."""

    pattern: str
    reason: str
    # This says what would give them work.
    advice: str


def _least(arms: list[Arm], name: str) -> float:
    """Return the smallest of the arms' values of a setting, in bytes or seconds."""
    values = []
    for arm in arms:
        if shown := re.fullmatch(r"(\d+)(\w*)", arm.settings.get(name, "")):
            values.append(parse_size(shown[0]) or int(shown[1]) * _SECONDS_IN.get(shown[2], 1))
    return min(values, default=0)


def _total(samples: list[Sample], counter: str) -> float:
    return sum(sample.counters.get(counter, 0) for sample in samples)


def _seconds_to_a_checkpoint(arms: list[Arm], writes: list[Sample]) -> int:
    """Return how long each write test must be, for those of one round to reach a checkpoint."""
    needed = _least(arms, "checkpoint_timeout")
    if wal := _total(writes, "wal_bytes"):
        seconds = sum(sample.seconds or 0 for sample in writes)
        needed = min(needed, _least(arms, "max_wal_size") * seconds / wal)
    return math.ceil(needed / len({(sample.test, sample.clients) for sample in writes}))


def _covers_a_checkpoint_cycle(arms: list[Arm], writes: list[Sample]) -> bool:
    turns = len({(sample.round, sample.arm) for sample in writes})
    seconds = sum(sample.seconds or 0 for sample in writes)
    # A checkpoint starts when about half of max_wal_size has been written.
    by_size = _total(writes, "wal_bytes") / turns >= _least(arms, "max_wal_size") / 2
    return by_size or seconds / turns >= _least(arms, "checkpoint_timeout")


def _idle_in_writes(run: Run, arms: list[Arm], writes: list[Sample]) -> Iterator[_Idle]:
    if not writes:
        yield _Idle(
            r".*(wal|checkpoint|vacuum|bgwriter|commit|flush_after).*|fsync|full_page_writes"
            r"|maintenance_work_mem",
            "no test wrote",
            "run a test that writes",
        )
        return
    paused = any(sample.schedule == Schedule.INTERLEAVED for sample in writes)

    def write_longer(seconds: int) -> str:
        if run.options.churn_rows:
            return "raise --churn-rows"
        return f"use {'--schedule serial and ' if paused else ''}--write-seconds {seconds} or more"

    checkpointed = _total(writes, "checkpoint_buffers")
    advice = write_longer(_seconds_to_a_checkpoint(arms, writes))
    if not checkpointed:
        yield _Idle(_CHECKPOINT_SETTINGS, "no checkpoint ran", advice)
    elif not _covers_a_checkpoint_cycle(arms, writes):
        why = "each round caught only the same small part of a checkpoint cycle, which may mislead"
        yield _Idle(_CHECKPOINT_SETTINGS, why, advice)
    images = per_operation(writes, "full_page_images") or 0
    if not checkpointed and images < _STRAY_IMAGES_PER_OPERATION:
        why = "no checkpoint ran to call for full-page images"
        yield _Idle(r"wal_compression|full_page_writes", why, advice)
    if not _total(writes, "autovacuums"):
        advice = write_longer(math.ceil(2 * _least(arms, "autovacuum_naptime")))
        yield _Idle(r"(auto)?vacuum.*|maintenance_work_mem", "autovacuum never ran", advice)
    if all(arm.settings.get("synchronous_commit") == "off" for arm in arms):
        names = r"commit_(delay|siblings)|wal_sync_method|fsync"
        yield _Idle(names, "no commit waited for the disk", "turn synchronous_commit on")
    elif all(sample.clients == 1 for sample in writes):
        why = "one client has no commits to group"
        yield _Idle(r"commit_(delay|siblings)", why, "add --clients 8")


def _idle_in_memory(run: Run, arms: list[Arm]) -> Iterator[_Idle]:
    buffers = _least(arms, "shared_buffers")
    if run.data_bytes < buffers:
        factor = 2 * buffers / run.data_bytes
        advice = f"load {factor:.0f} times the data"
        if run.options.rows:
            two_digits = float(f"{math.ceil(run.options.rows * factor):.2g}")
            advice = f"use --rows {two_digits:.0f} or more"
        yield _Idle(
            r"shared_buffers|io_.*|.*_io_concurrency|bgwriter_.*|backend_flush_after"
            r"|data_checksums|track_io_timing",
            "the data fit in shared_buffers on both",
            advice,
        )
    if not any(arm.huge_pages for arm in arms):
        yield _Idle(r"huge_page.*", "neither got huge pages", "raise vm.nr_hugepages")


def _idle_in_queries(samples: list[Sample], pairs: list[tuple[Result, Result]]) -> Iterator[_Idle]:
    if all(same_plans(ours, theirs) for ours, theirs in pairs):
        names, advice = r"work_mem|hash_mem_multiplier", "compare with a value such as 64kB"
        changed = any(ours.verdict in (Verdict.SLOWER, Verdict.FASTER) for ours, _ in pairs)
        if per_operation(samples, "temp_bytes") == 0:
            yield _Idle(names, "nothing spilled to disk and no plan changed", advice)
        elif not _total(samples, "temp_bytes") and not changed:
            yield _Idle(names, "servers before 15 do not tell whether anything spilled", advice)
    plans = [plan for sample in samples for plan in sample.plans.values()]
    if not any(plan.jit for plan in plans):
        advice = "use a server with LLVM and lower jit_above_cost"
        yield _Idle(r"jit.*", "no query was compiled", advice)


def _most_workers(arm: Arm, samples: list[Sample]) -> int:
    """Return the most parallel workers that one of the arm's statements was seen to launch."""
    own = [sample for sample in samples if sample.arm == arm.name]
    # Only the server's count, from 18 on, sees the workers of a query within a function.
    launched = [0, math.ceil(per_operation(own, "parallel_workers") or 0)]
    plans = [plan for sample in own for plan in sample.plans.values() if "Gather" in plan.shape]
    if seen := [plan.workers for plan in plans if plan.workers]:
        return max(seen)
    if any(plan.workers is None for plan in plans):
        # Early runs did not count them, so the limits stand in.
        launched.append(int(min(_least([arm], name) for name in (_PER_QUERY, _IN_ALL))))
    return max(launched)


def _idle_in_workers(arms: list[Arm], samples: list[Sample]) -> Iterator[_Idle]:
    workers = max(_most_workers(arm, samples) for arm in arms)
    for_upkeep = not workers and _total(samples, "worker_cpu_seconds")
    if not for_upkeep:
        why = "no index build or vacuum was seen to launch a worker"
        yield _Idle("max_parallel_maintenance_workers", why, "run one alone, on a large table")
    if not workers:
        names = rf"{_PER_QUERY}|(?!max_).*parallel.*|enable_gathermerge"
        if not for_upkeep:
            names += f"|{_IN_ALL}|max_worker_processes"
        advice = f"allow {_PER_QUERY} and {_IN_ALL}, and run a query on a large table"
        yield _Idle(names, "no parallel worker was launched", advice)
        return
    clients = max(sample.clients or 1 for sample in samples)
    for name, wanted in ((_PER_QUERY, workers), (_IN_ALL, workers * clients)):
        if wanted <= _least(arms, name):
            why = f"neither launched more than {counted(wanted, 'worker')}"
            yield _Idle(name, why, "use a larger table, or compare with a lower value")


def check(run: Run, draft: Report, decided: Mapping[Result, Result]) -> Iterator[Finding]:
    writing = {test.name for test in run.tests if test.writes}
    for index, base_index in draft.pairs():
        arm, base = run.arms[index], run.arms[base_index]
        samples = [
            sample
            for sample in run.samples
            if sample.arm in (arm.name, base.name) and sample.test != DRAIN and sample.rate
        ]
        writes = [sample for sample in samples if sample.test in writing]
        pairs = [(decided[row.results[index]], row.results[base_index]) for row in draft.tests]
        unread = unread_differences(arm, base)
        differing = asked_differences(arm, base) + unread
        for idle in (
            *_idle_in_writes(run, [arm, base], writes),
            *_idle_in_memory(run, [arm, base]),
            *_idle_in_queries(samples, pairs),
            *_idle_in_workers([arm, base], samples),
            _Idle("|".join(map(re.escape, unread)), "no loaded library reads it", "preload one"),
        ):
            if untested := [name for name in differing if re.fullmatch(idle.pattern, name)]:
                differing = [name for name in differing if name not in untested]
                yield Finding(
                    WarningCode.NOT_EXERCISED,
                    f"{base.name} and {arm.name} differ in {listed(untested)}, but {idle.reason}, "
                    f"so nothing is called equivalent. To test it, {idle.advice}.",
                    never_equivalent(draft, index),
                )
