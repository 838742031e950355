"""This module writes messages to standard error."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pgbenchctl.model.errors import SweepError
from pgbenchctl.terminal import painted, shows_colour

_is_quiet = False


@contextmanager
def quietly(is_quiet: bool) -> Iterator[None]:
    """Apply --quiet, which leaves out progress and pointers but no warning or error."""
    global _is_quiet
    _is_quiet = is_quiet
    try:
        yield
    finally:
        _is_quiet = False


def is_quiet() -> bool:
    return _is_quiet


def say(line: str) -> None:
    # After a hang-up there is no terminal, and the results must still be collected.
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def mention(line: str) -> None:
    """Say something that a user can do without."""
    if not _is_quiet:
        say(line)


def _label(text: str, style: str) -> str:
    return painted(text, style) if shows_colour(sys.stderr) else text


def warn(message: str) -> None:
    say(f"{_label('warning:', 'bold yellow')} {message}")


def announce(messages: Iterable[str]) -> None:
    """Show these warnings, once each."""
    for message in dict.fromkeys(messages):
        warn(message)


def show_error(error: SweepError) -> None:
    message = error.message.replace("\n", "\n  ")
    say(f"{_label('error:', 'bold red')} {message}")
    if error.hint:
        say(f"  {_label('hint:', 'bold')} {error.hint}")


def command(verb: str, run: Path) -> str:
    """Return a command on a run directory, quoted for a message."""
    return f"`pgbenchctl {verb} {shlex.quote(str(run))}`"
