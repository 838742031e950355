"""This module tells how much of a checkpoint cycle an arm's writes went through."""

from collections.abc import Iterable

from pgbenchctl.analysis.metrics import counter_total
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.run import Arm
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.schedule import Schedule

# Even after the warm-up has dirtied every page, up to this many full-page images are written.
STRAY_IMAGES_PER_OPERATION = 0.02
_PAGE_BYTES = 8192


def seconds_of_a_cycle(arm: Arm, writes: list[Sample]) -> float:
    """Return how long a checkpoint cycle lasts at the arm's rate of WAL in these samples."""
    seconds = arm.amount("checkpoint_timeout")
    if wal := counter_total(writes, "wal_bytes"):
        # A checkpoint starts when about half of max_wal_size has been written.
        distance = arm.amount("max_wal_size") / 2
        return min(seconds, distance * sum(sample.seconds or 0 for sample in writes) / wal)
    return seconds


def covers_a_cycle(arm: Arm, writes: list[Sample]) -> bool:
    """Tell if the arm's own samples among these wrote for a whole cycle in each round."""
    own = [sample for sample in writes if sample.arm == arm.name and sample.rate]
    if any(sample.schedule is Schedule.STEADY for sample in own):
        return True
    if not counter_total(own, "checkpoint_buffers"):
        return False
    seconds = sum(sample.seconds or 0 for sample in own) / len({sample.round for sample in own})
    return seconds >= seconds_of_a_cycle(arm, own)


def is_mostly_images(result: Result) -> bool:
    """Tell if full-page images, at their full size, would be over half of the result's WAL."""
    images = result.metrics.get("full_page_images_per_op") or 0
    wal_bytes = result.metrics.get("wal_bytes_per_op") or 0
    return images >= STRAY_IMAGES_PER_OPERATION and 2 * images * _PAGE_BYTES > wal_bytes


def may_show_first_images(row: TestRow, results: Iterable[Result]) -> bool:
    """Tell if these results' WAL may be that of each page's first change, not of a long run."""
    return row.schedule is not Schedule.STEADY and any(map(is_mostly_images, results))
