"""CPU, buffers, WAL and IO for each operation, where they moved by more than their noise."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.model import LARGE_CHANGE, Observation, Result
from pgbenchctl.analysis.why import growth
from pgbenchctl.wording import figure, signed

# Stricter than a verdict's, as each test has ten of these.
_ALPHA = 0.01


@dataclass(frozen=True)
class _Cost:
    kind: str
    metric: str
    title: str
    unit: str
    # The smallest change that is told: as a share, and in units for each second of the test.
    share: float
    per_second: float


_SERVER_CPU = _Cost("cpu", "server_cpu_us_per_op", "Server CPU", " us", stats.SMALLEST_CHANGE, 2000)
_ALL_CPU = _Cost("cpu", "cpu_us_per_op", "CPU", " us", 0.02, 2000)
_OTHERS = (
    _Cost("cpu", "client_cpu_us_per_op", "Client CPU", " us", 0.05, 10_000),
    _Cost("buffers", "buffer_hits_per_op", "Buffer hits", "", 0.02, 1000),
    _Cost("buffers", "buffer_reads_per_op", "Reads into buffers", "", 0.05, 100),
    _Cost("io", "temp_bytes_per_op", "Temporary files", " bytes", 0.05, 10_000),
    _Cost("wal", "wal_bytes_per_op", "WAL", " bytes", 0.02, 20_000),
    _Cost("wal", "full_page_images_per_op", "Full-page images", "", 0.05, 20),
    _Cost("io", "read_kb_per_op", "Read from disk", " KiB", 0.05, 200),
    _Cost("io", "written_kb_per_op", "Written to disk", " KiB", 0.05, 200),
)
_KINDS = {"cpu": "CPU", "buffers": "buffers", "wal": "WAL", "io": "IO"}


def _known(ours: Result, theirs: Result) -> list[_Cost]:
    def has(cost: _Cost) -> bool:
        return None not in (ours.metrics.get(cost.metric), theirs.metrics.get(cost.metric))

    return list(filter(has, (_SERVER_CPU if has(_SERVER_CPU) else _ALL_CPU, *_OTHERS)))


def coverage(ours: Result, theirs: Result) -> dict[str, bool]:
    """Whether each kind of cost is known for both."""
    known = {cost.kind for cost in _known(ours, theirs)}
    return {title: kind in known for kind, title in _KINDS.items()}


def _beyond_noise(cost: _Cost, ours: Result, theirs: Result, paired: bool) -> bool | None:
    """Nothing if there are too few rounds to tell."""
    by_round = [each.evidence.costs.get(cost.metric, []) for each in (ours, theirs)]
    new, old = ([each for each in side if each is not None] for side in by_round)
    if min(len(new), len(old)) < stats.FEWEST_ROUNDS:
        return None
    found = growth.estimate(by_round[0], by_round[1], paired)
    if found and found.p_value is not None and found.p_value < _ALPHA:
        return True
    return min(new) > 2 * max(old) or min(old) > 2 * max(new)


def between(ours: Result, theirs: Result, paired: bool) -> Iterator[Observation]:
    rate = max(ours.value or 0, theirs.value or 0)
    for cost in _known(ours, theirs):
        new, old = (each.metrics[cost.metric] or 0 for each in (ours, theirs))
        certain = _beyond_noise(cost, ours, theirs, paired)
        smallest = max((cost.share if certain else LARGE_CHANGE) * old, cost.per_second / rate)
        if certain is not False and abs(new - old) >= smallest:
            told = [signed(new / old)] if old and new else []
            told += ["no interval"] * (certain is None)
            text = f"{cost.title}: {figure(old)} -> {figure(new)}{cost.unit}"
            text += " per operation" + f" ({', '.join(told)})" * bool(told)
            yield Observation(cost.kind, f"{text}.")
