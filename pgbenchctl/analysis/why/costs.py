"""This module observes the CPU, buffers, WAL and IO that moved by more than their noise."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.cycles import may_show_first_images
from pgbenchctl.analysis.metrics import METRICS, PEAK_MEMORY
from pgbenchctl.analysis.model.result import LARGE_CHANGE, Observation, ObservationKind, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.units import MB
from pgbenchctl.wording import figure, signed

# This is stricter than for a verdict, because each test has about ten costs.
_ALPHA = 0.01
# Two versions' idle backends differ by up to a megabyte.
_SMALLEST_MEMORY_BYTES, _SMALLEST_MEMORY_SHARE = 2 * MB, 0.2
_CPU, _BUFFERS = ObservationKind.CPU, ObservationKind.BUFFERS
_WAL, _IO = ObservationKind.WAL, ObservationKind.IO
_KIND_TITLES = {_CPU: "CPU", _BUFFERS: "buffers", _WAL: "WAL", _IO: "IO"}


@dataclass(frozen=True)
class _Cost:
    kind: ObservationKind
    metric: str
    title: str
    unit: str
    # A change is reported only if it is this share of the base's cost,
    smallest_share: float
    # and this many units in each second of the test.
    smallest_per_second: float


_SERVER_CPU = _Cost(_CPU, "server_cpu_us_per_op", "Server CPU", " us", stats.SMALLEST_CHANGE, 2000)
# The whole host's CPU stands in where the server's own is unknown.
_HOST_CPU = _Cost(_CPU, "cpu_us_per_op", "CPU", " us", 0.02, 2000)
_OTHER_COSTS = (
    _Cost(_CPU, "client_cpu_us_per_op", "Client CPU", " us", 0.05, 10_000),
    _Cost(_BUFFERS, "buffer_hits_per_op", "Buffer hits", "", 0.02, 1000),
    _Cost(_BUFFERS, "buffer_reads_per_op", "Reads into buffers", "", 0.05, 100),
    _Cost(_IO, "temp_bytes_per_op", "Temporary files", " bytes", 0.05, 10_000),
    _Cost(_WAL, "wal_bytes_per_op", "WAL", " bytes", 0.02, 20_000),
    _Cost(_WAL, "full_page_images_per_op", "Full-page images", "", 0.05, 20),
    _Cost(_IO, "read_kb_per_op", "Read from disk", " KiB", 0.05, 200),
    _Cost(_IO, "written_kb_per_op", "Written to disk", " KiB", 0.05, 200),
)


def _known_costs(ours: Result, theirs: Result) -> list[_Cost]:
    def is_known(cost: _Cost) -> bool:
        return None not in (ours.metrics.get(cost.metric), theirs.metrics.get(cost.metric))

    cpu = _SERVER_CPU if is_known(_SERVER_CPU) else _HOST_CPU
    return [cost for cost in (cpu, *_OTHER_COSTS) if is_known(cost)]


def recorded_costs(ours: Result, theirs: Result) -> dict[str, bool]:
    """Return, by the title of each kind of cost, whether both results recorded it."""
    kinds = {cost.kind for cost in _known_costs(ours, theirs)}
    return {title: kind in kinds for kind, title in _KIND_TITLES.items()}


def _is_beyond_noise(cost: _Cost, ours: Result, theirs: Result, paired: bool) -> bool | None:
    """Return whether the cost surely moved, or None if there are too few rounds to tell."""
    metric = next(metric for metric in METRICS if metric.name == cost.metric)
    by_round = [metric.by_round(result.evidence.samples) for result in (ours, theirs)]
    new, old = (side.values() for side in by_round)
    if min(len(new), len(old)) < stats.FEWEST_ROUNDS:
        return None
    growth = stats.growth(by_round[0], by_round[1], paired)
    if growth and growth.p_value is not None and growth.p_value < _ALPHA:
        return True
    # A cost that is 0 in some round has no ratio, but the two sides can still lie far apart.
    return min(new) > 2 * max(old) or min(old) > 2 * max(new)


def _remarks(cost: _Cost, row: TestRow, *results: Result) -> list[str]:
    """Say if a figure is shaped by the first touch of each page, more than by the work itself."""
    is_of_writes = cost.kind is _WAL or cost.metric == "written_kb_per_op"
    is_early = may_show_first_images(row, results)
    return ["in rounds that mostly wrote first page images"] if is_of_writes and is_early else []


def cost_changes(row: TestRow, ours: Result, theirs: Result, paired: bool) -> Iterator[Observation]:
    rate = row.rate or max(ours.value or 0, theirs.value or 0)
    for cost in _known_costs(ours, theirs):
        new, old = ours.metrics[cost.metric] or 0, theirs.metrics[cost.metric] or 0
        is_certain = _is_beyond_noise(cost, ours, theirs, paired)
        share = cost.smallest_share if is_certain else LARGE_CHANGE
        smallest = max(share * old, cost.smallest_per_second / rate)
        if is_certain is False or abs(new - old) < smallest:
            continue
        remarks = [signed(new / old)] if old and new else []
        if is_certain is None:
            remarks.append("no interval")
        remarks += _remarks(cost, row, ours, theirs)
        text = f"{cost.title}: {figure(old)} -> {figure(new)}{cost.unit} per operation"
        yield Observation(cost.kind, f"{text} ({', '.join(remarks)})." if remarks else f"{text}.")


def memory_change(ours: Result, theirs: Result) -> Iterator[Observation]:
    new, old = (result.metrics.get(PEAK_MEMORY.name) for result in (ours, theirs))
    if new and old and abs(new - old) >= max(_SMALLEST_MEMORY_BYTES, _SMALLEST_MEMORY_SHARE * old):
        text = f"Peak memory: {figure(old / MB)} -> {figure(new / MB)} MB ({signed(new / old)})."
        yield Observation(ObservationKind.MEMORY, text)
