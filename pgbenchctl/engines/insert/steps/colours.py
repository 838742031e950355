"""The colours of the published tables."""

import math

RED, GREY, GREEN, BLUE, YELLOW = "red", "grey", "green", "blue", "yellow"
# Nothing is red if all values are within this of the best.
_CLOSE = 0.8


def absolute(values: list[float | None], passed: list[bool]) -> list[str | None]:
    """Of one step's rates, by arm. `passed`: its SLA, if the step has one."""
    rounded = [None if each is None else round(each) for each in values]
    known = [each for each in rounded if each is not None]
    if not known:
        return [None] * len(values)
    fair = [each for each, ok in zip(rounded, passed, strict=True) if ok and each is not None]
    low, high = min(known), max(fair or known)
    quarter = math.floor((high - low) / 4)

    def colour(value: int, ok: bool) -> str | None:
        if value <= low + quarter and low < _CLOSE * high:
            return RED
        return GREY if not ok else GREEN if value >= high - quarter else None

    return [None if v is None else colour(v, ok) for v, ok in zip(rounded, passed, strict=True)]


def relative(ratio: float | None) -> str | None:
    shown = round(ratio or 1, 2)
    return BLUE if shown > 1.05 else YELLOW if shown < 0.95 else None


def slowest(seconds: float, of_all_arms: list[float]) -> str | None:
    low, high = min(of_all_arms), max(of_all_arms)
    quarter = (high - low) / 4
    if seconds >= high - quarter and low < _CLOSE * high:
        return RED
    return GREEN if seconds <= low + quarter else None
