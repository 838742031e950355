"""The ways a run ends early."""


class RunError(Exception):
    """Something failed while running. What finished is kept."""

    state = "failed"

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class RefusedError(RunError):
    """The plan cannot run on this host. Raised before any data is loaded."""

    state = "refused"
