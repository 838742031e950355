"""The published pauses go with steps of ten minutes or more, and shrink with shorter ones."""


def pause_scale(step_seconds: float | None) -> float:
    return min(1, (step_seconds or 0) / 600)
