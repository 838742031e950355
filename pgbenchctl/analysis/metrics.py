"""What one arm spent per operation on one test, over all its rounds."""

from collections.abc import Iterable
from statistics import fmean, median

from pgbenchctl.analysis.model import Evidence, QueryPlan
from pgbenchctl.model.sample import Sample

# The metric, the counter that it divides by work, and the factor to its unit.
_PER_OPERATION = (
    ("backend_cpu_us_per_op", "backend_cpu_seconds", 1e6),
    ("server_cpu_us_per_op", "server_cpu_seconds", 1e6),
    ("client_cpu_us_per_op", "client_cpu_seconds", 1e6),
    ("wal_bytes_per_op", "wal_bytes", 1),
    ("full_page_images_per_op", "full_page_images", 1),
    ("rows_per_op", "rows", 1),
)
# The same, by the name that the published tables give each.
HARDWARE = {
    "cpu/o": ("cpu_us_per_op", "cpu_seconds", 1e6),
    "cs/o": ("context_switches_per_op", "context_switches", 1),
    "r/o": ("reads_per_op", "device_reads", 1),
    "rKB/o": ("read_kb_per_op", "device_read_bytes", 1 / 1024),
    "wKB/o": ("written_kb_per_op", "device_written_bytes", 1 / 1024),
}
BUFFERS = (
    ("buffer_hits_per_op", "buffer_hits", 1),
    ("buffer_reads_per_op", "buffer_reads", 1),
    ("temp_bytes_per_op", "temp_bytes", 1),
)
# Only saved output has these.
SAVED_ONLY = (
    *("latency_avg_ms", "transactions_per_second", "queries_per_second"),
    *("transactions", "log_intervals"),
)


def per_operation(samples: list[Sample], counter: str) -> float | None:
    known = [each for each in samples if counter in each.counters and each.rate]
    if not known:
        return None
    return sum(each.counters[counter] for each in known) / sum(each.work or 0 for each in known)


def _scaled(
    samples: list[Sample], wanted: Iterable[tuple[str, str, float]]
) -> dict[str, float | None]:
    values = ((name, per_operation(samples, counter), factor) for name, counter, factor in wanted)
    return {name: None if value is None else value * factor for name, value, factor in values}


def metrics(samples: list[Sample]) -> dict[str, float | None]:
    found = _scaled(samples, _PER_OPERATION)
    for name in ("p50", "p95", "p99", "max"):
        values = [each.latency_ms[name] for each in samples if name in each.latency_ms]
        found[f"latency_{name}_ms"] = (max if name == "max" else median)(values) if values else None
    for name in ("ignored_errors", "failed_transactions", "retries"):
        found[name] = sum(each.counters.get(name, 0) for each in samples)
    return found | _scaled(samples, (*HARDWARE.values(), *BUFFERS))


def relative_hardware(
    ours: dict[str, float | None], theirs: dict[str, float | None]
) -> dict[str, float | None]:
    """Arm over base, as published: above 1 costs more."""
    pairs = ((name, ours.get(name), theirs.get(name)) for name, *_ in HARDWARE.values())
    return {name: arm / base if base and arm is not None else None for name, arm, base in pairs}


def plan_shapes(samples: list[Sample]) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for sample in samples:
        for statement, plan in sample.plans.items():
            # Planning each execution anew can cost more than another shape would.
            shape = f"{plan['shape']}, {'generic' if plan['generic'] else 'custom'}"
            if shape not in shapes.setdefault(statement, []):
                shapes[statement].append(shape)
    return shapes


def evidence(rounds: list[Sample | None]) -> Evidence:
    valid = [each if each and each.rate else None for each in rounds]
    found = Evidence()
    for number, sample in enumerate(valid):
        if not sample or not sample.work:
            continue
        for name, counter, factor in (*_PER_OPERATION, *HARDWARE.values(), *BUFFERS):
            if counter in sample.counters:
                own = found.costs.setdefault(name, [None] * len(valid))
                own[number] = sample.counters[counter] * factor / sample.work
        if events := sample.counters.get("events"):
            for label, seconds in sample.statement_seconds.items():
                own = found.statement_ms.setdefault(label, [None] * len(valid))
                own[number] = seconds * 1000 / events
        for label, raw in sample.plans.items():
            if "spills" in raw:
                found.spilling = (found.spilling or set()) | ({label} if raw["spills"] else set())
            nodes = tuple(raw.get("nodes", ()))
            plan = QueryPlan(raw["shape"], raw["generic"], raw.get("jit", False), nodes)
            if plan not in found.plans.setdefault(label, []):
                found.plans[label].append(plan)
    return found


def mean_of(figures: Iterable[float | None]) -> float:
    return fmean(each for each in figures if each is not None)
