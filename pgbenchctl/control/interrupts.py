"""This module turns signals into flags, so that cleaning up is never cut short."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# This is the exit status of a command that a signal ended.
INTERRUPTED = 130


@dataclass
class Interrupts:
    # This is False if no later command could take up the run, so that it must not be left running.
    may_leave: bool
    # A signal has asked us to stop the run.
    cancel: bool = False
    # A signal has asked us to exit, and leave the run going.
    leave: bool = False

    def any(self) -> bool:
        return self.cancel or self.leave


@contextmanager
def deferred_interrupts(*, remote: bool = False, may_leave: bool = True) -> Iterator[Interrupts]:
    """Record signals instead of acting on them. A remote run outlives this machine's shutdown."""
    interrupts = Interrupts(may_leave)

    def cancel(*_: object) -> None:
        interrupts.cancel = True

    def leave(*_: object) -> None:
        interrupts.leave = True

    handlers = {signal.SIGINT: cancel, signal.SIGTERM: leave if remote else cancel}
    # Under nohup, hang-ups stay ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        handlers[signal.SIGHUP] = leave if may_leave else cancel
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
