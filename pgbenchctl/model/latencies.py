"""This module counts latencies in memory that does not grow with their number."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

_PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
# Under a rate limit, a test has a row for each of these latencies.
JUDGED = ("mean", "p50", "p99")


@dataclass
class Latencies:
    # Each factor of e has so many buckets, which makes a bucket 0.1% wide.
    buckets_per_e: int = 1000
    count: int = 0
    total_ns: int = 0
    slowest_ns: int = 0
    _buckets: Counter[int] = field(default_factory=Counter)

    def add(self, nanoseconds: Sequence[int]) -> None:
        log, per_e = math.log, self.buckets_per_e
        self.count += len(nanoseconds)
        self.total_ns += sum(nanoseconds)
        self.slowest_ns = max(self.slowest_ns, max(nanoseconds, default=0))
        self._buckets.update([int(log(ns or 1) * per_e) for ns in nanoseconds])

    def merge(self, other: "Latencies") -> None:
        self.count += other.count
        self.total_ns += other.total_ns
        self.slowest_ns = max(self.slowest_ns, other.slowest_ns)
        self._buckets.update(other._buckets)

    def percentiles_ms(self) -> dict[str, float]:
        """Return the percentiles and the maximum, or nothing if no latency was added."""
        found: dict[str, float] = {}
        seen = 0
        for bucket in sorted(self._buckets):
            seen += self._buckets[bucket]
            middle = min(self.slowest_ns, math.exp((bucket + 0.5) / self.buckets_per_e))
            for name, share in _PERCENTILES.items():
                if seen >= share * self.count:
                    found.setdefault(name, round(middle / 1e6, 6))
        return {**found, "max": self.slowest_ns / 1e6} if found else {}
