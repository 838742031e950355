"""These errors end a run early."""

from collections.abc import Iterator
from contextlib import contextmanager

from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.status import State, Status

# A server or a tool quotes these words of the C library when the host runs out of disk or memory.
_SIGNS_OF_A_SHORTAGE = ("No space left", "Killed")


class RunError(SweepError):
    """Something failed while running. The samples of finished turns are kept."""

    state = State.FAILED
    # This names the arm that the runner was working on, if there was just one.
    arm: str | None = None
    # This is set when the host lacked disk or memory, for which no arm is to blame.
    host_at_fault = False

    def record_in(self, status: Status) -> None:
        status.state, status.message, status.hint = self.state, self.message, self.hint
        status.failed_arm = self.arm
        shortage = any(sign in self.message for sign in _SIGNS_OF_A_SHORTAGE)
        status.host_at_fault = self.host_at_fault or shortage


class DiskFullError(RunError):
    """The disk filled up, so the current turn is dropped and can be measured again."""

    host_at_fault = True

    def __init__(self) -> None:
        super().__init__("the disk under the work directory is full", "free some space there")


class RefusedError(RunError):
    """The plan cannot run on this host. This is found out before any data is loaded."""

    state = State.REFUSED


class CapacityError(RefusedError):
    """The host has too little memory or disk for the plan."""

    host_at_fault = True


@contextmanager
def blaming(arm: PlannedArm) -> Iterator[None]:
    """Name this arm in any RunError that the block raises."""
    try:
        yield
    except RunError as error:
        error.arm = arm.name
        raise
