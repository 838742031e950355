"""These errors are shown to the user as a message and a hint, never as a traceback."""

import difflib
from collections.abc import Iterable


class SweepError(Exception):
    """Something failed while running."""

    exit_status = 3

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class InputError(SweepError):
    """The input was refused, and nothing long had started."""

    exit_status = 2


def suggest(wrong: str, known: Iterable[str]) -> str:
    choices = list(known)
    near = difflib.get_close_matches(wrong.lower(), choices, n=3)
    return f"did you mean {' or '.join(near)}?" if near else f"choose from {', '.join(choices)}"
