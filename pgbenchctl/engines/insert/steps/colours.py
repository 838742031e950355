"""This module chooses the colours of the published tables."""

import math

from pgbenchctl.report.document import Colour

# Nothing is red if the worst value is at least this share of the best.
_CLOSE = 0.8


def absolute(rates: list[float | None], passed: list[bool]) -> list[Colour | None]:
    """Return the colour of each arm's rate in one step. `passed` says if the arm met the SLA."""
    rounded = [None if rate is None else round(rate) for rate in rates]
    known = [rate for rate in rounded if rate is not None]
    if not known:
        return [None] * len(rates)
    arms = list(zip(rounded, passed, strict=True))
    within_sla = [rate for rate, met_sla in arms if met_sla and rate is not None]
    low, high = min(known), max(within_sla or known)
    quarter = math.floor((high - low) / 4)

    def colour(rate: int, met_sla: bool) -> Colour | None:
        if rate <= low + quarter and low < _CLOSE * high:
            return Colour.RED
        if not met_sla:
            return Colour.GREY
        return Colour.GREEN if rate >= high - quarter else None

    return [None if rate is None else colour(rate, met_sla) for rate, met_sla in arms]


def relative(ratio: float | None) -> Colour | None:
    shown = round(ratio or 1, 2)
    if shown > 1.05:
        return Colour.BLUE
    return Colour.YELLOW if shown < 0.95 else None


def slowest(seconds: float, of_all_arms: list[float]) -> Colour | None:
    """Return the colour of an arm's longest response time."""
    low, high = min(of_all_arms), max(of_all_arms)
    quarter = (high - low) / 4
    if seconds >= high - quarter and low < _CLOSE * high:
        return Colour.RED
    return Colour.GREEN if seconds <= low + quarter else None
