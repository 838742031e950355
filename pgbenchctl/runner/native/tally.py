"""A tally counts what clients did on one arm, in memory that does not grow with the events."""

from __future__ import annotations

import operator
from collections import Counter
from dataclasses import dataclass, field

from pgbenchctl.model.latencies import Latencies


def latencies_ns(stamps: list[int], queries_per_event: int) -> list[int]:
    """Return each event's time. `stamps` holds the clock at the start and after each query."""
    step = queries_per_event
    return list(map(operator.sub, stamps[step::step], stamps[::step]))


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
    latencies: Latencies = field(default_factory=Latencies)
    statement_ns: Counter[str] = field(default_factory=Counter)

    def add_slice(self, stamps: list[int], labels: list[str]) -> None:
        length = len(labels)
        latencies = latencies_ns(stamps, length)
        self.events += len(latencies)
        self.queries += len(stamps) - 1
        self.latencies.add(latencies)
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
        self.latencies.merge(other.latencies)
        self.statement_ns.update(other.statement_ns)
