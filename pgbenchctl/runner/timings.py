"""The runner notes how long its loads and rounds took, so that later estimates fit the host."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pgbenchctl.model.codec import encode
from pgbenchctl.model.plan import Plan, Timing

# The bench_host role reads this file of the cache.
_FILE = "pgbenchctl-timings.json"
_MOST_OF_A_KIND = 10
Work = Literal["load", "round"]


def _kind(plan: Plan, work: Work) -> str:
    return f"{plan.options.engine} {plan.suite.name} {work}"


def corrected(plan: Plan, work: Work, guessed_seconds: float) -> float:
    """Correct a guess as much as the nearest one for such work was off on this host."""
    noted = plan.host.timings.get(_kind(plan, work), [])
    usable = [own for own in noted if own.guessed_seconds > 0 and 0 < own.seconds < math.inf]
    if not (usable and guessed_seconds):
        return guessed_seconds
    nearest = min(usable, key=lambda own: abs(math.log(own.guessed_seconds / guessed_seconds)))
    return guessed_seconds * nearest.seconds / nearest.guessed_seconds


def note(plan: Plan, work: Work, timing: Timing) -> None:
    """Keep the timing in place of any for the same guess. The run goes on if that fails."""
    if not plan.host.cache_dir:
        return
    timings, kind = plan.host.timings, _kind(plan, work)
    others = [own for own in timings.get(kind, []) if own.guessed_seconds != timing.guessed_seconds]
    timings[kind] = [timing, *others][:_MOST_OF_A_KIND]
    file = Path(plan.host.cache_dir, _FILE)
    with suppress(OSError):
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(encode(timings)))
        partial.replace(file)
