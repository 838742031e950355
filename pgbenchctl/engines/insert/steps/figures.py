"""One arm's figures for one step, over the rounds in which it finished that step."""

from collections.abc import Iterable
from statistics import fmean, median
from typing import Any

from pgbenchctl.model.codec import encode
from pgbenchctl.model.sample import Sample

Figures = dict[str, float | None]
_MIB, _GIB = 2**20, 2**30
_FEWEST_SECONDS_FOR_A_PERCENTILE = 10
_SLA = 0.95
# By the share of a client's time in which a read from the device was under way.
_IO_LEVELS = ((0.25, "IO-bound"), (0.02, "partly"), (0, "cached"))


def mean(values: Iterable[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return fmean(known) if known else None


def series_of(samples: list[Sample]) -> list[dict[str, Any]]:
    return [encode(each.timeline) for each in samples if each.timeline]


def headline_role(sample: Sample) -> str:
    return "query" if "query" in sample.details["histograms"] else "insert"


def _total(samples: list[Sample], counter: str) -> float | None:
    known = all(counter in each.counters for each in samples)
    return sum(each.counters[counter] for each in samples) if known else None


def _over(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


def slowest(samples: list[Sample], role: str) -> float:
    return float(max(max(each["slowest_seconds"][role]) for each in series_of(samples)))


def _percentile(samples: list[Sample], share: float) -> float | None:
    """As published, in descending order: p99 is the slow tail."""
    rounds = [sorted(each["first_client"], reverse=True) for each in series_of(samples)]
    found = [
        rates[int(share * len(rates) + 0.5) - 1]
        for rates in rounds
        if len(rates) >= _FEWEST_SECONDS_FOR_A_PERCENTILE
    ]
    return median(found) if found else None


def published(samples: list[Sample], cpus: int | None, indexing: bool) -> Figures:
    role = headline_role(samples[0])
    seconds = sum(each.seconds or 0 for each in samples)
    operations = sum(each.work or 0 for each in samples)
    inserts = _total(samples, "insert_operations") if role == "query" else operations
    reads, read, writes, written, switches, cpu = (
        _total(samples, name)
        for name in (
            *("device_reads", "device_read_bytes", "device_writes", "device_written_bytes"),
            *("context_switches", "cpu_seconds"),
        )
    )

    def in_gib(counter: str) -> float | None:
        return _over(_total(samples, counter), len(samples) * _GIB)

    return {
        "ips": _over(inserts, seconds),
        "qps": operations / seconds if role == "query" else 0,
        "rps": _over(reads, seconds),
        "rmbps": _over(read, seconds * _MIB),
        "wps": _over(writes, seconds),
        "wmbps": _over(written, seconds * _MIB),
        "rpq": _over(reads, operations),
        "rkbpq": _over(read, operations * 1024),
        "wpi": _over(writes, inserts),
        "wkbpi": _over(written, inserts and inserts * 1024),
        "csps": _over(switches, seconds),
        "cpups": _over(cpu, cpus and seconds * cpus / 100),
        "cspq": _over(switches, operations),
        "cpupq": _over(cpu, operations / 1e6),
        "dbgb1": in_gib("database_bytes"),
        "dbgb2": in_gib("directory_bytes"),
        "rss": in_gib("resident_bytes"),
        "maxop": slowest(samples, role),
        "p50": None if indexing else _percentile(samples, 0.5),
        "p99": None if indexing else _percentile(samples, 0.99),
    }


def debt(samples: list[Sample]) -> Figures:
    rounds = [each["debt"] for each in series_of(samples)]
    found: Figures = {}
    for name in ("dead_rows", "table_bytes", "index_bytes"):
        found[f"{name}_inherited"] = mean(each[name][0] for each in rounds)
        found[f"{name}_left"] = mean(each[name][-1] for each in rounds)
    found["dead_rows_peak"] = mean(max(each["dead_rows"]) for each in rounds)
    for name in ("wal_bytes", "autovacuums", "checkpoints"):
        found[name] = mean(each[name][-1] for each in rounds)
    for name in ("vacuuming", "checkpointing"):
        found[f"{name}_share"] = mean(fmean(map(bool, each[name][1:])) for each in rounds)
    found["maintenance_seconds"] = mean(each.details.get("maintenance_seconds") for each in samples)
    for role in ("insert", "delete"):
        found[f"{role}_rows"] = _over(_total(samples, f"{role}_rows"), len(samples))
    return found


def cpu_split(samples: list[Sample]) -> Figures:
    """In microseconds for each operation. The rest is all else on the host."""
    millions = sum(each.work or 0 for each in samples) / 1e6
    names = ("client", "backend", "autovacuum")
    client, backends, autovacuum = (_total(samples, f"{name}_cpu_seconds") or 0 for name in names)
    # The host's total comes in ticks, and can fall short of its parts.
    ours = client + (_total(samples, "server_cpu_seconds") or 0)
    rest = max(_total(samples, "cpu_seconds") or 0, ours) - client - backends - autovacuum
    found = {
        f"{name}_cpu_us_per_op": _over(_total(samples, f"{name}_cpu_seconds"), millions)
        for name in (*names, "insert", "delete", "query")
    }
    return found | {"other_cpu_us_per_op": max(0, rest) / millions}


def read_wait_share(samples: list[Sample], indexing: bool) -> float | None:
    """Of the reads for the clients, not autovacuum's. An index build may read by way of workers."""
    ours = _total(samples, "disk_read_bytes" if indexing else "backend_read_bytes")
    read, waited = (_total(samples, f"device_read_{what}") for what in ("bytes", "seconds"))
    if ours == 0:
        return 0
    # Some kinds of device count bytes, but no time.
    if not (ours and read) or waited is None or (not waited and read > _MIB):
        return None
    seconds = sum((each.seconds or 0) * (each.clients or 1) for each in samples)
    return waited * min(1, ours / read) / seconds


def io_level(share: float | None) -> str | None:
    return None if share is None else next(name for least, name in _IO_LEVELS if share >= least)


def histograms(samples: list[Sample]) -> dict[str, dict[str, Any]]:
    found = {}
    for role in samples[0].details["histograms"]:
        rounds = (each.details["histograms"][role] for each in samples)
        counts = [sum(each) for each in zip(*rounds, strict=True)]
        found[role] = {"counts": counts, "max_seconds": slowest(samples, role)}
    return found


def sla(samples: list[Sample]) -> dict[str, Any] | None:
    """It must hold in every round."""
    if "target_rate" not in samples[0].details:
        return None
    target = samples[0].details["target_rate"]
    rates = [each.details["background_rate"] for each in samples]
    return {
        "rate": fmean(rates),
        "target": target,
        "passed": round(min(rates)) >= round(_SLA * target),
    }
