"""This module declares the metrics of a result, and works them out from its samples.

To add a metric, record a counter where it is measured and add a line to LATE_METRICS. The JSON,
the CSV, the workbook and the tables all follow from that line.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean, median

from pgbenchctl.model.sample import Figures, Sample
from pgbenchctl.model.saved import Reading

# By name, each metric has a value, or None if it is unknown.
MetricValues = dict[str, float | None]


class Formula(Enum):
    """A Formula says how a metric comes from what was measured."""

    # The counter's sum is divided by the sum of the work.
    PER_OPERATION = auto()
    # The rounds' values of a counter, or of a latency, are combined.
    COUNTER = auto()
    LATENCY = auto()


class Topic(Enum):
    """Reports for people have a table for the metrics of each Topic."""

    LATENCY = auto()
    SERVER = auto()
    MEMORY = auto()
    # These metrics are also given relative to the base.
    HARDWARE = auto()


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula = Formula.COUNTER
    # This is the metric's key in a sample's `counters` or `latency_ms`.
    key: str = ""
    topic: Topic | None = None
    # This is the heading of its column in the table of that topic.
    label: str = ""
    # This converts a counter's unit to that of a metric per operation.
    factor: float = 1
    # This makes one value of several rounds, or of several saved runs.
    combine: Callable[[list[float]], float] = fmean

    def value_in(self, figures: Figures) -> float | None:
        """Return the metric's value in one round, or in one saved run."""
        if self.formula is Formula.LATENCY:
            return figures.latency_ms.get(self.key)
        count = figures.counters.get(self.key)
        if self.formula is Formula.COUNTER or count is None:
            return count
        return count * self.factor / figures.work if figures.work else None

    def by_round(self, samples: Mapping[int, Sample]) -> dict[int, float]:
        """Return the metric's value in each round that succeeded and recorded it."""
        values = {turn: self.value_in(sample) for turn, sample in samples.items() if sample.rate}
        return {turn: value for turn, value in values.items() if value is not None}


def _cost(
    name: str, counter: str, label: str, factor: float = 1, topic: Topic = Topic.SERVER
) -> Metric:
    return Metric(name, Formula.PER_OPERATION, counter, topic, label, factor)


def _latency(key: str, combine: Callable[[list[float]], float] = median) -> Metric:
    return Metric(f"latency_{key}_ms", Formula.LATENCY, key, Topic.LATENCY, key, combine=combine)


def _total(counter: str) -> Metric:
    return Metric(counter, Formula.COUNTER, counter, combine=sum)


# The CSV has these before its other columns, so nothing may be added here or reordered.
_EARLY_METRICS = (
    _cost("backend_cpu_us_per_op", "backend_cpu_seconds", "backend CPU µs", 1e6),
    _cost("server_cpu_us_per_op", "server_cpu_seconds", "server CPU µs", 1e6),
    _cost("client_cpu_us_per_op", "client_cpu_seconds", "client CPU µs", 1e6),
    _cost("wal_bytes_per_op", "wal_bytes", "WAL bytes"),
    _cost("full_page_images_per_op", "full_page_images", "page images"),
    _cost("rows_per_op", "rows", "rows"),
    _latency("p50"),
    _latency("p95"),
    _latency("p99"),
    _latency("max", combine=max),
    _total("ignored_errors"),
    _total("failed_transactions"),
    _total("retries"),
    # These have the labels of the published tables.
    _cost("cpu_us_per_op", "cpu_seconds", "cpu/o", 1e6, Topic.HARDWARE),
    _cost("context_switches_per_op", "context_switches", "cs/o", 1, Topic.HARDWARE),
    _cost("reads_per_op", "device_reads", "r/o", 1, Topic.HARDWARE),
    _cost("read_kb_per_op", "device_read_bytes", "rKB/o", 1 / 1024, Topic.HARDWARE),
    _cost("written_kb_per_op", "device_written_bytes", "wKB/o", 1 / 1024, Topic.HARDWARE),
)
# The CSV has these before `why` and `pattern`, so nothing may be added here either.
BUFFER_METRICS = (
    _cost("buffer_hits_per_op", "buffer_hits", "buffer hits"),
    _cost("buffer_reads_per_op", "buffer_reads", "buffer reads"),
    _cost("temp_bytes_per_op", "temp_bytes", "temp bytes"),
)
PEAK_MEMORY = Metric(
    "peak_memory_bytes", key="peak_memory_bytes", topic=Topic.MEMORY, label="bytes", combine=median
)
# The CSV has these after all its other columns, so new metrics go at the end of this list.
LATE_METRICS = (_cost("parallel_workers_per_op", "parallel_workers", "workers"), PEAK_MEMORY)
_MEASURED_METRICS = (*_EARLY_METRICS, *BUFFER_METRICS, *LATE_METRICS)
# Only other tools' saved output has these. An importer gives them by name, in `Reading.printed`.
SAVED_METRICS = (
    _latency("avg", combine=fmean),
    Metric("transactions_per_second"),
    Metric("queries_per_second"),
    _total("transactions"),
    _total("log_intervals"),
)
METRICS = (*_MEASURED_METRICS, *SAVED_METRICS)


def metrics_in(topic: Topic) -> list[Metric]:
    return [metric for metric in METRICS if metric.topic is topic]


HARDWARE = metrics_in(Topic.HARDWARE)


def counter_total(samples: Iterable[Sample], counter: str) -> float:
    return sum(sample.counters.get(counter, 0) for sample in samples)


def per_operation(samples: list[Sample], counter: str) -> float | None:
    known = [sample for sample in samples if counter in sample.counters and sample.rate]
    if not known:
        return None
    work = sum(sample.work or 0 for sample in known)
    return sum(sample.counters[counter] for sample in known) / work


def _value(metric: Metric, samples: list[Sample]) -> float | None:
    if metric.formula is Formula.PER_OPERATION:
        value = per_operation(samples, metric.key)
        return None if value is None else value * metric.factor
    known = [value for sample in samples if (value := metric.value_in(sample)) is not None]
    return metric.combine(known) if known else None


def metrics_of(samples: list[Sample]) -> MetricValues:
    """Return the metrics of one arm on one test, over all its rounds."""
    return {metric.name: _value(metric, samples) for metric in _MEASURED_METRICS}


def printed_metrics(reading: Reading) -> dict[str, float]:
    """Return the known metrics of one saved run, in the order in which they were read."""
    by_counter = {metric.key: metric for metric in HARDWARE}
    costs = (by_counter[counter] for counter in reading.counters)
    values = reading.printed | {cost.name: cost.value_in(reading) for cost in costs}
    return {name: float(value) for name, value in values.items() if value is not None}


def combined_metrics(repeats: Sequence[Mapping[str, float | None]]) -> MetricValues:
    """Return every metric over these repeats of a test. Without any, all are unknown."""
    combined: MetricValues = {}
    for metric in METRICS:
        known = [value for values in repeats if (value := values.get(metric.name)) is not None]
        combined[metric.name] = metric.combine(known) if known else None
    return combined


def relative_hardware(ours: MetricValues, theirs: MetricValues) -> MetricValues:
    """Return an arm's costs over those of its base, as published: above 1 costs more."""
    relative: MetricValues = {}
    for metric in HARDWARE:
        cost, base_cost = ours.get(metric.name), theirs.get(metric.name)
        relative[metric.name] = cost / base_cost if base_cost and cost is not None else None
    return relative
