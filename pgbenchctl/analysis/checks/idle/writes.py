"""This module finds idle settings of WAL, checkpoints, vacuum and commits."""

import math
from collections.abc import Iterator

from pgbenchctl.analysis import cycles
from pgbenchctl.analysis.checks.idle.pair import Idle, Pair
from pgbenchctl.analysis.metrics import counter_total, per_operation
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.suite.base import SequenceSuite
from pgbenchctl.wording import listed

_CHECKPOINT_SETTINGS = r"(max|min)_wal_size|checkpoint_.*"


def _write_longer(run: Run, seconds: float) -> str:
    if run.options.churn_rows:
        return "raise --churn-rows"
    is_alone = run.options.schedule in ("serial", "steady") or run.options.rate
    schedule = "" if is_alone or isinstance(run.suite, SequenceSuite) else "--schedule serial and "
    return f"use {schedule}--write-seconds {math.ceil(seconds)} or more"


def _to_pass_a_cycle(pair: Pair, writes: list[Sample]) -> str:
    run = pair.run
    if run.options.schedule == "steady":
        return "run a test that writes WAL, and does not use up its rows"
    if not isinstance(run.suite, SequenceSuite):
        return "use --schedule steady"
    # The arm with the longer cycle decides, and a sequence's writes add up.
    longest = max(
        cycles.seconds_of_a_cycle(arm, [sample for sample in writes if sample.arm == arm.name])
        for arm in pair.arms
    )
    return _write_longer(run, longest / len({(own.test, own.clients) for own in writes}))


def _idle_in_checkpoints(pair: Pair, writes: list[Sample]) -> Iterator[Idle]:
    if not (short := [arm.name for arm in pair.arms if not cycles.covers_a_cycle(arm, writes)]):
        return
    advice = _to_pass_a_cycle(pair, writes)
    if counter_total(writes, "checkpoint_buffers"):
        why = f"each round of {listed(short)} caught only part of a checkpoint cycle"
        yield Idle(_CHECKPOINT_SETTINGS, f"{why}, which may mislead", advice)
        return
    yield Idle(_CHECKPOINT_SETTINGS, "no checkpoint ran", advice)
    if (per_operation(writes, "full_page_images") or 0) < cycles.STRAY_IMAGES_PER_OPERATION:
        why = "no checkpoint ran to call for full-page images"
        yield Idle(r"wal_compression|full_page_writes", why, advice)


def _to_start_a_vacuum(pair: Pair, writes: list[Sample]) -> str:
    if pair.all_have("autovacuum", "off"):
        return "turn autovacuum on"
    needed = 2 * max(arm.amount("autovacuum_naptime") for arm in pair.arms)
    seconds = min(sample.seconds or 0 for sample in writes)
    is_paused = any(sample.schedule is Schedule.INTERLEAVED for sample in writes)
    if is_paused or seconds < needed:
        return _write_longer(pair.run, needed)
    return "lower autovacuum's thresholds, or change more rows"


def _idle_in_commits(pair: Pair, writes: list[Sample]) -> Iterator[Idle]:
    if pair.all_have("synchronous_commit", "off") and not pair.sql_sets("synchronous_commit"):
        names = r"commit_(delay|siblings)"
        # A checkpoint waits for the disk too.
        if not all(cycles.covers_a_cycle(arm, writes) for arm in pair.arms):
            names += "|wal_sync_method|fsync"
        yield Idle(names, "no commit waited for the disk", "turn synchronous_commit on")
    elif all(sample.clients == 1 for sample in writes):
        why = "one client has no commits to group"
        yield Idle(r"commit_(delay|siblings)", why, "add --clients 8")


def idle_in_writes(pair: Pair) -> Iterator[Idle]:
    writing = {test.name for test in pair.run.tests if test.writes}
    if not (writes := [sample for sample in pair.samples if sample.test in writing]):
        yield Idle(
            r".*(wal|checkpoint|vacuum|bgwriter|commit|flush_after).*|fsync|full_page_writes"
            r"|maintenance_work_mem",
            "no test wrote",
            "run a test that writes",
        )
        return
    yield from _idle_in_checkpoints(pair, writes)
    if not counter_total(writes, "autovacuums"):
        advice = _to_start_a_vacuum(pair, writes)
        yield Idle(r"(auto)?vacuum.*|maintenance_work_mem", "autovacuum never ran", advice)
    yield from _idle_in_commits(pair, writes)
