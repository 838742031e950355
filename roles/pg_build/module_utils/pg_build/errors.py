"""The ways a build ends early."""


class BuildError(Exception):
    refused = False

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class RefusedError(BuildError):
    """The input cannot be built. Raised before its compile starts."""

    refused = True
