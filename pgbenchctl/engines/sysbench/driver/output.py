"""This module reads the figures and complaints in what sysbench 1.0 and 1.1 print."""

import re
from dataclasses import dataclass

from pgbenchctl.runner.errors import RunError

STARTED, WARMED_UP = b"Threads started!", b"Checkpoint report:"
# This is half of the last printed digit of a rate, and of a latency in ms.
ROUNDING = 0.005
_LONGEST_COMPLAINT = 300


@dataclass(frozen=True)
class Statistics:
    """All these figures but `elapsed` count from the end of the warm-up."""

    queries: int
    queries_per_second: float
    events: int
    # So many queries changed a row.
    writes: int
    ignored_errors: int
    elapsed: float
    latency_sum_ms: float
    latency_p95_ms: float
    latency_max_ms: float


def _statistics(report: str) -> Statistics:
    def number(label: str) -> str:
        found = re.search(rf"^\s*{label}\s*([\d.]+)", report, re.MULTILINE)
        if not found:
            raise RunError("sysbench's statistics are not in the form of its version 1.0 or 1.1")
        return found[1]

    return Statistics(
        queries=int(number("queries:")),
        queries_per_second=float(number(r"queries:\s*\d+\s*\(")),
        events=int(number("total number of events:")),
        writes=int(number("write:")),
        ignored_errors=int(number("ignored errors:")),
        elapsed=float(number("(?:total time|time elapsed):")),
        latency_sum_ms=float(number("sum:")),
        latency_p95_ms=float(number("95th percentile:")),
        latency_max_ms=float(number("max:")),
    )


def reports(output: str) -> list[Statistics]:
    """Return the warm-up's report, if there was one, and then the final report."""
    return list(map(_statistics, output.split("SQL statistics:")[1:]))


def complaints(output: str) -> list[str]:
    lines = re.findall(r"^(?:FATAL|ALERT): .*", output, re.MULTILINE)
    # Every client prints the same complaint, and a failed INSERT is quoted whole.
    unique = dict.fromkeys(line[:_LONGEST_COMPLAINT].strip() for line in lines)
    return [line for line in unique if "function failed" not in line] or list(unique)
