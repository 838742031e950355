"""A tally counts what clients did on one arm, in memory that does not grow with the events."""

from __future__ import annotations

import math
import operator
from collections import Counter
from dataclasses import dataclass, field

# Latencies are counted in buckets 1% wide, so there are 100 for each factor of e.
_BUCKETS_PER_E = 100


@dataclass
class Tally:
    events: int = 0
    queries: int = 0
    rows: int = 0
    ignored_errors: int = 0
    client_cpu_ns: int = 0
    untimed_cpu_ns: int = 0
    # The parts of the events that are not timed took this long.
    untimed_ns: int = 0
    client_switches: int = 0
    slowest_ns: int = 0
    latencies: Counter[int] = field(default_factory=Counter)
    statement_ns: Counter[str] = field(default_factory=Counter)

    def add_slice(self, stamps: list[int], labels: list[str]) -> None:
        """Count one slice. `stamps` holds the clock at its start and after each query."""
        length = len(labels)
        latencies = list(map(operator.sub, stamps[length::length], stamps[::length]))
        self.events += len(latencies)
        self.queries += len(stamps) - 1
        self.slowest_ns = max(self.slowest_ns, *latencies)
        self.latencies.update([int(math.log(ns) * _BUCKETS_PER_E) for ns in latencies])
        for place, label in enumerate(labels):
            ends, starts = stamps[place + 1 :: length], stamps[place:-1:length]
            self.statement_ns[label] += sum(ends) - sum(starts)

    def merge(self, other: Tally) -> None:
        self.events += other.events
        self.queries += other.queries
        self.rows += other.rows
        self.ignored_errors += other.ignored_errors
        self.client_cpu_ns += other.client_cpu_ns
        self.untimed_cpu_ns += other.untimed_cpu_ns
        self.untimed_ns += other.untimed_ns
        self.client_switches += other.client_switches
        self.slowest_ns = max(self.slowest_ns, other.slowest_ns)
        self.latencies.update(other.latencies)
        self.statement_ns.update(other.statement_ns)

    def latency_ms(self) -> dict[str, float]:
        """Return the percentiles and the maximum of an event's latency."""
        wanted = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
        found: dict[str, float] = {}
        seen = 0
        for bucket in sorted(self.latencies):
            seen += self.latencies[bucket]
            middle = min(self.slowest_ns, math.exp((bucket + 0.5) / _BUCKETS_PER_E))
            for name, share in wanted.items():
                if seen >= share * self.events:
                    found.setdefault(name, round(middle / 1e6, 6))
        return {**found, "max": self.slowest_ns / 1e6}
