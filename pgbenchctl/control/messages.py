"""Lines for standard error."""

import sys
from collections.abc import Iterable
from contextlib import suppress

from pgbenchctl.model.errors import SweepError


def say(line: str) -> None:
    # After a hang-up there is no terminal, and the results must still be collected.
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def announce(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        say(f"notice: {message}")


def show_error(error: SweepError) -> None:
    say("error: " + error.message.replace("\n", "\n  "))
    if error.hint:
        say(f"  hint: {error.hint}")
