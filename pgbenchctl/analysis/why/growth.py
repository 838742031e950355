"""This module estimates how much more of something an arm took than its base."""

import math
from collections.abc import Sequence

from pgbenchctl.analysis import stats

ByRound = Sequence[float | None]


def estimate_growth(ours: ByRound, theirs: ByRound, paired: bool) -> stats.Estimate | None:
    """Return the ratio of our figures to theirs, or None if a figure of 0 leaves no ratio."""
    if 0 in ours or 0 in theirs:
        return None
    if paired:
        pairs = zip(ours, theirs, strict=True)
        return stats.estimate([math.log(new / old) for new, old in pairs if new and old])
    logs, base_logs = ([math.log(value) for value in side if value] for side in (ours, theirs))
    return stats.unpaired_estimate(logs, base_logs)
