"""Settings that differ between two arms, but that the run never put to work.

Such arms look the same whatever the setting is worth, so they are not called equivalent.
"""

import math
import re
from collections.abc import Iterator

from pgbenchctl.analysis.cautions import same_plans
from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.metrics import per_operation
from pgbenchctl.analysis.model import Report, Result
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.sample import DRAIN, Sample
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

_UNITS = {
    "B": 1,
    "kB": 2**10,
    "MB": 2**20,
    "GB": 2**30,
    "TB": 2**40,
    "s": 1,
    "min": 60,
    "h": 3600,
    "d": 86400,
}
# What is left after the warm-up has dirtied every page.
_STRAY_IMAGES_PER_OPERATION = 0.02
_CHECKPOINT_SETTINGS = r"(max|min)_wal_size|checkpoint_.*"
# The names of settings that had nothing to do, why, and what would give them work.
_Idle = tuple[str, str, str]


def _least(arms: list[Arm], name: str) -> float:
    """The smaller of the arms' values, in bytes or seconds."""
    shown = (re.fullmatch(r"(\d+)(\w*)", arm.settings.get(name, "")) for arm in arms)
    return min((int(each[1]) * _UNITS.get(each[2], 1) for each in shown if each), default=0)


def _seconds_to_a_checkpoint(arms: list[Arm], writes: list[Sample]) -> int:
    """Per test, so that the write tests of one round add up to a checkpoint."""
    needed = _least(arms, "checkpoint_timeout")
    wal = sum(each.counters.get("wal_bytes", 0) for each in writes)
    if wal:
        seconds = sum(each.seconds or 0 for each in writes)
        needed = min(needed, _least(arms, "max_wal_size") * seconds / wal)
    return math.ceil(needed / max(1, len({(each.test, each.clients) for each in writes})))


def _total(samples: list[Sample], counter: str) -> float:
    return sum(each.counters.get(counter, 0) for each in samples)


def _covers_a_checkpoint_cycle(arms: list[Arm], writes: list[Sample]) -> bool:
    turns = len({(each.round, each.arm) for each in writes})
    seconds = sum(each.seconds or 0 for each in writes)
    # A checkpoint starts when about half of max_wal_size has been written.
    by_size = _total(writes, "wal_bytes") / turns >= _least(arms, "max_wal_size") / 2
    return by_size or seconds / turns >= _least(arms, "checkpoint_timeout")


def _idle_in_writes(arms: list[Arm], writes: list[Sample], by_rows: bool) -> Iterator[_Idle]:
    if not writes:
        names = r".*(wal|checkpoint|vacuum|bgwriter|commit|flush_after).*|fsync|full_page_writes"
        yield names + "|maintenance_work_mem", "no test wrote", "run a test that writes"
        return
    paused = any(each.schedule == "interleaved" for each in writes)

    def longer(seconds: int) -> str:
        if by_rows:
            return "raise --churn-rows"
        return f"use {'--schedule serial and ' if paused else ''}--write-seconds {seconds} or more"

    checkpointed = _total(writes, "checkpoint_buffers")
    checkpoint = longer(_seconds_to_a_checkpoint(arms, writes))
    if not checkpointed:
        yield _CHECKPOINT_SETTINGS, "no checkpoint ran", checkpoint
    elif not _covers_a_checkpoint_cycle(arms, writes):
        why = "each round caught only the same small part of a checkpoint cycle, which may mislead"
        yield _CHECKPOINT_SETTINGS, why, checkpoint
    images = per_operation(writes, "full_page_images") or 0
    if not checkpointed and images < _STRAY_IMAGES_PER_OPERATION:
        why = "no checkpoint ran to call for full-page images"
        yield r"wal_compression|full_page_writes", why, checkpoint
    if not _total(writes, "autovacuums"):
        naps = math.ceil(2 * _least(arms, "autovacuum_naptime"))
        yield r"(auto)?vacuum.*|maintenance_work_mem", "autovacuum never ran", longer(naps)
    if all(arm.settings.get("synchronous_commit") == "off" for arm in arms):
        why = "no commit waited for the disk"
        yield r"commit_(delay|siblings)|wal_sync_method|fsync", why, "turn synchronous_commit on"
    elif all(each.clients == 1 for each in writes):
        yield r"commit_(delay|siblings)", "one client has no commits to group", "add --clients 8"


def _idle_in_memory(run: Run, arms: list[Arm]) -> Iterator[_Idle]:
    buffers = _least(arms, "shared_buffers")
    if run.data_bytes < buffers:
        factor = 2 * buffers / run.data_bytes
        advice = f"load {factor:.0f} times the data"
        if rows := run.options["rows"]:
            advice = f"use --rows {float(f'{math.ceil(rows * factor):.2g}'):.0f} or more"
        yield (
            r"shared_buffers|io_.*|.*_io_concurrency|bgwriter_.*|backend_flush_after"
            r"|data_checksums|track_io_timing",
            "the data fit in shared_buffers on both",
            advice,
        )
    if not any(arm.huge_pages for arm in arms):
        yield r"huge_page.*", "neither got huge pages", "raise vm.nr_hugepages"


def _idle_in_queries(
    samples: list[Sample], results: list[tuple[Result, Result]]
) -> Iterator[_Idle]:
    plans = [plan for each in samples for plan in each.plans.values()]
    if all(same_plans(ours.plans, theirs.plans) for ours, theirs in results):
        names, advice = r"work_mem|hash_mem_multiplier", "compare with a value such as 64kB"
        if per_operation(samples, "temp_bytes") == 0:
            yield names, "nothing spilled to disk and no plan changed", advice
        elif not _total(samples, "temp_bytes") and not any(
            ours.verdict in ("slower", "faster") for ours, _ in results
        ):
            yield names, "servers before 15 do not tell whether anything spilled", advice
    if not any("Gather" in plan["shape"] for plan in plans):
        advice = "allow max_parallel_workers and max_parallel_workers_per_gather, and run scan"
        yield r"max_parallel_.*|parallel_.*|min_parallel_.*", "no plan was parallel", advice
    if not any(plan.get("jit") for plan in plans):
        yield r"jit.*", "no query was compiled", "use a server with LLVM and lower jit_above_cost"


def of(run: Run, report: Report, index: int, base_index: int) -> list[RunWarning]:
    arm, base = run.arms[index], run.arms[base_index]
    samples = [
        each
        for each in run.samples
        if each.arm in (arm.name, base.name) and each.test != DRAIN and each.rate
    ]
    writing = {test.name for test in run.tests if test.writes}
    writes = [each for each in samples if each.test in writing]
    results = [(row.results[index], row.results[base_index]) for row in report.tests]
    idle = [
        *_idle_in_writes([arm, base], writes, by_rows=bool(run.options.get("churn_rows"))),
        *_idle_in_memory(run, [arm, base]),
        *_idle_in_queries(samples, results),
    ]
    differing = asked_differences(arm, base)
    unread = {*arm.unused_settings, *base.unused_settings}
    unread = {name for name in unread if arm.requested.get(name) != base.requested.get(name)}
    idle.append(("|".join(map(re.escape, unread)), "no loaded library reads it", "preload one"))
    differing += sorted(unread)

    notices = []
    for names, why, advice in idle:
        if untested := [name for name in differing if re.fullmatch(names, name)]:
            differing = [name for name in differing if name not in untested]
            notices.append(
                RunWarning(
                    "not-exercised",
                    f"{base.name} and {arm.name} differ in {listed(untested)}, but {why}, so "
                    f"nothing is called equivalent. To test it, {advice}.",
                )
            )
    return notices
