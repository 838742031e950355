"""Signals as flags to look at, so that cleaning up is never cut short."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Interrupts:
    # The run is to be stopped; or only we are to go, and leave it running.
    cancel: bool = False
    leave: bool = False
    may_leave: bool = True

    def any(self) -> bool:
        return self.cancel or self.leave


@contextmanager
def deferred_interrupts(*, own_hosts: bool = False, may_leave: bool = True) -> Iterator[Interrupts]:
    """`own_hosts`: the run is on other machines, so this one's shutdown does not concern it.

    `may_leave`: another command can take the run up again.
    """
    interrupts = Interrupts(may_leave=may_leave)
    meanings = {signal.SIGINT: "cancel", signal.SIGTERM: "leave" if own_hosts else "cancel"}
    # nohup has asked for hang-ups to be ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        meanings[signal.SIGHUP] = "leave" if may_leave else "cancel"

    def note(number: int, _: object) -> None:
        setattr(interrupts, meanings[signal.Signals(number)], True)

    previous = {number: signal.signal(number, note) for number in meanings}
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
