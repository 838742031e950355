"""The published pauses go with steps of ten minutes or more, and shrink with shorter ones."""


def pause_scale(step_seconds: float | None) -> float:
    """Return the share of a published pause that goes with steps of this length."""
    return min(1, (step_seconds or 0) / 600)
