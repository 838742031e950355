"""Settings that differ between two arms, but that the run never put to work.

Such arms look the same whatever the setting is worth, so they are not called equivalent.
"""

import math
import re
from collections.abc import Iterator

from pgbenchctl.analysis.cautions import same_plans
from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.metrics import per_operation
from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.wording import listed
from pgbenchctl.results.model import DRAIN, Arm, Notice, Run, Sample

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


def _idle_parts(
    run: Run, arms: list[Arm], samples: list[Sample], plans_alike: bool
) -> Iterator[tuple[str, str, str]]:
    """The names of settings that had nothing to do, why, and what would give them work."""

    def total(counter: str) -> float:
        return sum(each.counters.get(counter, 0) for each in samples)

    writing = {test.name for test in run.tests if test.writes}
    writes = [each for each in samples if each.test in writing]
    paused = any(each.schedule == "interleaved" for each in writes)

    def longer(seconds: int) -> str:
        return f"{'--schedule serial and ' if paused else ''}--write-seconds {seconds} or more"

    if not writes:
        names = r".*(wal|checkpoint|vacuum|bgwriter|commit|flush_after).*|fsync|full_page_writes"
        yield names, "no test wrote", "add --tests write"
    else:
        checkpoint = f"use {longer(_seconds_to_a_checkpoint(arms, writes))}"
        if not total("checkpoint_buffers"):
            yield r"(max|min)_wal_size|checkpoint_.*", "no checkpoint ran", checkpoint
        images = per_operation(writes, "full_page_images") or 0
        if not total("checkpoint_buffers") and images < _STRAY_IMAGES_PER_OPERATION:
            why = "hardly any full-page image was written, as no checkpoint ran"
            yield r"wal_compression|full_page_writes", why, checkpoint
        if not total("autovacuums"):
            naps = math.ceil(2 * _least(arms, "autovacuum_naptime"))
            yield r"(auto)?vacuum.*", "autovacuum never ran", f"use {longer(naps)}"

    buffers = _least(arms, "shared_buffers")
    if run.options["data_bytes"] < buffers:
        rows = math.ceil(2 * run.options["rows"] * buffers / run.options["data_bytes"])
        yield (
            r"shared_buffers|io_.*|.*_io_concurrency|bgwriter_.*|backend_flush_after",
            "the data fit in shared_buffers on both",
            f"use --rows {float(f'{rows:.2g}'):.0f} or more",
        )
    if plans_alike and not total("temp_bytes"):
        why = "nothing spilled to disk and no plan changed"
        yield r"work_mem|hash_mem_multiplier", why, "compare with a value that spills, such as 64kB"
    if not any("Gather" in plan["shape"] for each in samples for plan in each.plans.values()):
        advice = "allow max_parallel_workers and max_parallel_workers_per_gather, and run scan"
        yield r"max_parallel_.*|parallel_.*|min_parallel_.*", "no plan was parallel", advice


def of(run: Run, report: Report, index: int, base_index: int) -> list[Notice]:
    arm, base = run.arms[index], run.arms[base_index]
    samples = [
        each
        for each in run.samples
        if each.arm in (arm.name, base.name) and each.test != DRAIN and each.rate
    ]
    plans_alike = all(
        same_plans(row.results[index].plans, row.results[base_index].plans) for row in report.tests
    )
    differing = asked_differences(arm, base)
    idle = list(_idle_parts(run, [arm, base], samples, plans_alike))
    unread = {*arm.unused_settings, *base.unused_settings}
    unread = {name for name in unread if arm.requested.get(name) != base.requested.get(name)}
    idle.append(("|".join(map(re.escape, unread)), "no loaded library reads it", "preload one"))
    differing += sorted(unread)

    notices = []
    for names, why, advice in idle:
        if untested := [name for name in differing if re.fullmatch(names, name)]:
            differing = [name for name in differing if name not in untested]
            notices.append(
                Notice(
                    "not-exercised",
                    f"{base.name} and {arm.name} differ in {listed(untested)}, but {why}, so "
                    f"nothing is called equivalent. To test it, {advice}.",
                )
            )
    return notices
