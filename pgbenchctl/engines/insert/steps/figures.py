"""This module works out one arm's figures for one step, over the rounds that it finished."""

from collections.abc import Iterable
from statistics import fmean, median

from pgbenchctl.analysis.metrics import MetricValues
from pgbenchctl.engines.insert.steps.model import Histogram, Sla
from pgbenchctl.model.sample import Sample, Timeline
from pgbenchctl.model.units import GB, MB

_FEWEST_SECONDS_FOR_A_PERCENTILE = 10
# The background inserts must reach this share of their target rate.
_SLA = 0.95
# Each level starts at a share of a client's time in which the device was reading for it.
_IO_LEVELS = ((0.25, "IO-bound"), (0.02, "partly"), (0, "cached"))


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _timelines(samples: list[Sample]) -> list[Timeline]:
    return [sample.timeline for sample in samples if sample.timeline]


def headline_role(sample: Sample) -> str:
    """Return the role whose rate is the step's rate."""
    return "query" if "query" in sample.details.histograms else "insert"


def _total(samples: list[Sample], counter: str) -> float | None:
    known = all(counter in sample.counters for sample in samples)
    return sum(sample.counters[counter] for sample in samples) if known else None


def _divide(amount: float | None, divisor: float | None) -> float | None:
    return amount / divisor if amount is not None and divisor else None


def slowest(samples: list[Sample], role: str) -> float:
    return float(max(max(timeline.slowest_seconds[role]) for timeline in _timelines(samples)))


def _percentile(samples: list[Sample], share: float) -> float | None:
    """Return a percentile of the rates by the second. As published, p99 is the slow tail."""
    rounds = [sorted(timeline.first_client, reverse=True) for timeline in _timelines(samples)]
    found = [
        rates[int(share * len(rates) + 0.5) - 1]
        for rates in rounds
        if len(rates) >= _FEWEST_SECONDS_FOR_A_PERCENTILE
    ]
    return median(found) if found else None


def published(samples: list[Sample], cpus: int | None, indexing: bool) -> MetricValues:
    """Return the metrics of the published tables, under their published names."""
    role = headline_role(samples[0])
    seconds = sum(sample.seconds or 0 for sample in samples)
    operations = sum(sample.work or 0 for sample in samples)
    inserts = _total(samples, "insert_operations") if role == "query" else operations
    reads, read = _total(samples, "device_reads"), _total(samples, "device_read_bytes")
    writes, written = _total(samples, "device_writes"), _total(samples, "device_written_bytes")
    switches, cpu = _total(samples, "context_switches"), _total(samples, "cpu_seconds")

    def in_gib(counter: str) -> float | None:
        return _divide(_total(samples, counter), len(samples) * GB)

    return {
        "ips": _divide(inserts, seconds),
        "qps": operations / seconds if role == "query" else 0,
        "rps": _divide(reads, seconds),
        "rmbps": _divide(read, seconds * MB),
        "wps": _divide(writes, seconds),
        "wmbps": _divide(written, seconds * MB),
        "rpq": _divide(reads, operations),
        "rkbpq": _divide(read, operations * 1024),
        "wpi": _divide(writes, inserts),
        "wkbpi": _divide(written, inserts and inserts * 1024),
        "csps": _divide(switches, seconds),
        "cpups": _divide(cpu, cpus and seconds * cpus / 100),
        "cspq": _divide(switches, operations),
        "cpupq": _divide(cpu, operations / 1e6),
        "dbgb1": in_gib("database_bytes"),
        "dbgb2": in_gib("directory_bytes"),
        "rss": in_gib("resident_bytes"),
        "maxop": slowest(samples, role),
        "p50": None if indexing else _percentile(samples, 0.5),
        "p99": None if indexing else _percentile(samples, 0.99),
    }


def debt(samples: list[Sample]) -> MetricValues:
    """Return the garbage that the step inherited and left, and the work done to clear it."""
    # By name, each round has its readings in order.
    rounds = [vars(timeline.debt) for timeline in _timelines(samples)]
    found: MetricValues = {}
    for name in ("dead_rows", "table_bytes", "index_bytes"):
        found[f"{name}_inherited"] = mean(readings[name][0] for readings in rounds)
        found[f"{name}_left"] = mean(readings[name][-1] for readings in rounds)
    found["dead_rows_peak"] = mean(max(readings["dead_rows"]) for readings in rounds)
    for name in ("wal_bytes", "autovacuums", "checkpoints"):
        found[name] = mean(readings[name][-1] for readings in rounds)
    for name in ("vacuuming", "checkpointing"):
        found[f"{name}_share"] = mean(fmean(map(bool, readings[name][1:])) for readings in rounds)
    found["maintenance_seconds"] = mean(sample.details.maintenance_seconds for sample in samples)
    for role in ("insert", "delete"):
        found[f"{role}_rows"] = _divide(_total(samples, f"{role}_rows"), len(samples))
    return found


def cpu_split(samples: list[Sample]) -> MetricValues:
    """Return who used the CPU, in microseconds per operation. `other` is all else on the host."""
    millions = sum(sample.work or 0 for sample in samples) / 1e6
    names = ("client", "backend", "autovacuum")
    client, backends, autovacuum = (_total(samples, f"{name}_cpu_seconds") or 0 for name in names)
    # The host's total comes in ticks, and can fall short of its parts.
    ours = client + (_total(samples, "server_cpu_seconds") or 0)
    rest = max(_total(samples, "cpu_seconds") or 0, ours) - client - backends - autovacuum
    found = {
        f"{name}_cpu_us_per_op": _divide(_total(samples, f"{name}_cpu_seconds"), millions)
        for name in (*names, "insert", "delete", "query")
    }
    return found | {"other_cpu_us_per_op": max(0, rest) / millions}


def read_wait_share(samples: list[Sample], indexing: bool) -> float | None:
    """Return the share of the clients' time spent on their own reads, not on autovacuum's."""
    # An index build may read by way of workers, which are not the clients' backends.
    ours = _total(samples, "disk_read_bytes" if indexing else "backend_read_bytes")
    read, waited = (_total(samples, f"device_read_{what}") for what in ("bytes", "seconds"))
    if ours == 0:
        return 0
    # Some kinds of device count bytes, but no time.
    if not (ours and read) or waited is None or (not waited and read > MB):
        return None
    seconds = sum((sample.seconds or 0) * (sample.clients or 1) for sample in samples)
    return waited * min(1, ours / read) / seconds


def io_level(share: float | None) -> str | None:
    return None if share is None else next(name for least, name in _IO_LEVELS if share >= least)


def histograms(samples: list[Sample]) -> dict[str, Histogram]:
    found = {}
    for role in samples[0].details.histograms:
        rounds = (sample.details.histograms[role] for sample in samples)
        counts = [sum(bucket) for bucket in zip(*rounds, strict=True)]
        found[role] = Histogram(counts, slowest(samples, role))
    return found


def sla(samples: list[Sample]) -> Sla | None:
    target = samples[0].details.target_rate
    if target is None:
        return None
    rates = [sample.details.background_rate or 0 for sample in samples]
    return Sla(fmean(rates), target, passed=round(min(rates)) >= round(_SLA * target))
