"""This module writes messages to standard error."""

import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pgbenchctl.model.errors import SweepError


def say(line: str) -> None:
    # After a hang-up there is no terminal, and the results must still be collected.
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def announce(messages: Iterable[str]) -> None:
    """Show warnings that are known before anything is measured, once each."""
    for message in dict.fromkeys(messages):
        say(f"warning: {message}")


def show_error(error: SweepError) -> None:
    say("error: " + error.message.replace("\n", "\n  "))
    if error.hint:
        say(f"  hint: {error.hint}")


def command(verb: str, run: Path) -> str:
    """Return a command on a run directory, quoted for a message."""
    return f"`pgbenchctl {verb} {shlex.quote(str(run))}`"
