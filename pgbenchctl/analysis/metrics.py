"""What one arm spent per operation on one test, over all its rounds."""

from statistics import median

from pgbenchctl.results.model import Sample

# The metric, the counter that it divides by work, and the factor to its unit.
_PER_OPERATION = (
    ("backend_cpu_us_per_op", "backend_cpu_seconds", 1e6),
    ("server_cpu_us_per_op", "server_cpu_seconds", 1e6),
    ("client_cpu_us_per_op", "client_cpu_seconds", 1e6),
    ("wal_bytes_per_op", "wal_bytes", 1),
    ("full_page_images_per_op", "full_page_images", 1),
    ("rows_per_op", "rows", 1),
)


def per_operation(samples: list[Sample], counter: str) -> float | None:
    known = [each for each in samples if each.rate and counter in each.counters]
    if not known:
        return None
    return sum(each.counters[counter] for each in known) / sum(each.work or 0 for each in known)


def metrics(samples: list[Sample]) -> dict[str, float | None]:
    found: dict[str, float | None] = {}
    for name, counter, factor in _PER_OPERATION:
        value = per_operation(samples, counter)
        found[name] = None if value is None else value * factor
    for name in ("p50", "p95", "p99", "max"):
        values = [each.latency_ms[name] for each in samples if name in each.latency_ms]
        found[f"latency_{name}_ms"] = (max if name == "max" else median)(values) if values else None
    for name in ("ignored_errors", "failed_transactions", "retries"):
        found[name] = sum(each.counters.get(name, 0) for each in samples)
    return found


def plan_shapes(samples: list[Sample]) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for sample in samples:
        for statement, plan in sample.plans.items():
            # Planning each execution anew can cost more than another shape would.
            shape = f"{plan['shape']}, {'generic' if plan['generic'] else 'custom'}"
            if shape not in shapes.setdefault(statement, []):
                shapes[statement].append(shape)
    return shapes
