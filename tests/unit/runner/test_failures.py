"""A failed run's status says which arm failed, and whether the host was at fault."""

import pytest

from pgbenchctl.model.status import State, Status
from pgbenchctl.runner.errors import DiskFullError, RefusedError, RunError, blaming
from pgbenchctl.runner.estimate import estimate
from tests.experiments import experiment, plan_of


def status_after(error):
    status = Status()
    error.record_in(status)
    return status.state, status.failed_arm, status.host_at_fault


def test_the_arm_that_was_being_worked_on_is_named():
    arm = plan_of(experiment("17", "18")).arms[1]
    with pytest.raises(RunError) as raised, blaming(arm):
        raise RunError("it crashed")
    assert status_after(raised.value) == (State.FAILED, "18", False)


@pytest.mark.parametrize(
    "error",
    [
        DiskFullError(),
        RunError("server process was terminated by signal 9: Killed"),
        RunError("could not extend file: No space left on device"),
    ],
)
def test_a_shortage_is_the_fault_of_the_host(error):
    assert status_after(error) == (State.FAILED, None, True)


def test_so_is_a_refusal_for_too_little_memory():
    with pytest.raises(RefusedError, match="too little memory") as raised:
        estimate(plan_of(experiment("18")))
    assert status_after(raised.value) == (State.REFUSED, None, True)
