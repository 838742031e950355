"""The ways a build ends early."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class BuildError(Exception):
    refused = False

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class RefusedError(BuildError):
    """The input cannot be built. Raised before its compile starts."""

    refused = True


class UnavailableError(RefusedError):
    """The mirror does not give a release's tarball."""


@contextmanager
def refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {error.strerror}") from None
