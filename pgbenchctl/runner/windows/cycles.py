"""This module foresees how long checkpoint cycles last, and makes a window that spans them.

The controller imports it too, so it must need neither Linux nor psycopg.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.schedule import DEFAULT_COMPLETION_TARGET, Window
from pgbenchctl.model.suite.base import Test
from pgbenchctl.model.units import parse_seconds

_DEFAULT_TIMEOUT_SECONDS = 300
# Every arm leads in for so many of the longest cycle, so that all tables are about as worn. A first
# checkpoint ends after nearly two. The margin keeps a guess that is too long from costing a cycle.
_CYCLES_OF_LEAD, _CYCLES_OF_WINDOW = 1.5, 0.75
# A lead is at least this share of its window, and this many seconds.
_SHARE_OF_LEAD, _SHORTEST_LEAD_SECONDS = 0.2, 0.3


@dataclass(frozen=True)
class WalRates:
    """WalRates are the bytes of WAL that a test writes in a second."""

    # It writes this much while it meets pages that it has not changed since the checkpoint.
    with_images: float
    without_images: float


def timeout_seconds(settings: Mapping[str, str]) -> float:
    return parse_seconds(settings.get("checkpoint_timeout", "")) or _DEFAULT_TIMEOUT_SECONDS


def cycle_seconds(
    settings: Mapping[str, str], max_wal_size: int, data_bytes: int, rates: WalRates
) -> float:
    """Return the time from one checkpoint to the next, by the timeout or by the WAL."""
    target = re.fullmatch(r"\d*\.?\d+", settings.get("checkpoint_completion_target", ""))
    distance = max_wal_size / (1 + (float(target[0]) if target else DEFAULT_COMPLETION_TARGET))
    # A page has one image in a cycle, so the images are no larger than the data.
    by_size = max(distance / rates.with_images, (distance - data_bytes) / rates.without_images)
    return min(timeout_seconds(settings), by_size)


def window_of(plan: Plan, test: Test, clients: int, cycles: dict[str, float]) -> Window:
    """Return the test's window. It spans whole cycles, if their seconds are given by arm id."""
    seconds, longest = plan.seconds_for(test), max(cycles.values(), default=0)
    if test.rate and plan.options.transactions:
        seconds = plan.options.transactions * clients / test.rate
    lead = max(_SHORTEST_LEAD_SECONDS, _SHARE_OF_LEAD * seconds, _CYCLES_OF_LEAD * longest)
    return Window(lead, max(seconds, _CYCLES_OF_WINDOW * longest), bool(cycles), cycles)
