"""The supervisor holds the host's lock while a worker runs the plan, and then cleans up.

The worker spends its time inside libpq, where Python handles no signal. It commits its
results atomically, so it can simply be killed.
"""

import errno
import json
import os
import signal
import socket
import time
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import EngineName
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.status import State
from pgbenchctl.runner.driver import Driver, read_setups
from pgbenchctl.runner.errors import DiskFullError, RefusedError, RunError
from pgbenchctl.runner.host import limits, processes
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.sweep import sweep
from pgbenchctl.runner.watching.watchdog import Watchdog

# An abstract socket's name is shared by all users, needs no file, and is freed by any exit.
# Nothing listens on it. Each process of the test suite counts as a host of its own.
_HOST_LOCK = "\0pgbenchctl-host-lock" + os.environ.get("PGBENCHCTL_TEST_HOST", "")
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_AWAITED_SIGNALS = _STOP_SIGNALS | {signal.SIGCHLD}


def _acquire(lock: socket.socket, journal: Journal) -> bool:
    """Wait until the host is free. Return False if we are told to stop first."""
    while True:
        try:
            lock.bind(_HOST_LOCK)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return True
        if journal.status().state is not State.WAITING:
            with journal.changed_status() as status:
                status.state, status.step = State.WAITING, "waiting for another sweep on this host"
        if signal.sigtimedwait(_STOP_SIGNALS, 0.5):
            return False


def _as_run_error(error: Exception, workspace: Workspace) -> RunError:
    if isinstance(error, InputError):
        return RefusedError(error.message, error.hint)
    if not isinstance(error, RefusedError) and workspace.disk_is_full([str(error)]):
        return DiskFullError()
    if isinstance(error, RunError):
        return error
    traceback.print_exc()
    return RunError(f"the runner failed: {error}")


def _work(
    plan: Plan, workspace: Workspace, journal: Journal, driver: type[Driver], supervisor: int
) -> NoReturn:
    exit_status = 0
    try:
        processes.die_with_parent(supervisor)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED_SIGNALS)
        sweep(plan, workspace, journal, driver)
        with journal.changed_status() as status:
            status.state = State.DONE
    except Exception as raised:
        error = _as_run_error(raised, workspace)
        if isinstance(error, DiskFullError):
            # There is room to say so only once the clusters are gone.
            exit_status = errno.ENOSPC
        else:
            with journal.changed_status() as status:
                error.record_in(status)
    finally:
        os._exit(exit_status)


def _await_worker(worker: int, watchdog: Watchdog) -> RunError | None:
    """Return None if the run is cancelled, or else the error for a worker that recorded no end."""
    while True:
        received = signal.sigtimedwait(_AWAITED_SIGNALS, watchdog.seconds_to_sleep())
        hang = None if received else watchdog.look()
        if hang or (received and received.si_signo in _STOP_SIGNALS):
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
            return hang
        ended, wait_status = os.waitpid(worker, os.WNOHANG)
        if ended:
            disk_is_full = os.waitstatus_to_exitcode(wait_status) == errno.ENOSPC
            return DiskFullError() if disk_is_full else RunError("the runner was killed")


def main(directory: Path, drivers: Mapping[EngineName, type[Driver]]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED_SIGNALS)
    # A shell's `&` leaves SIGQUIT ignored, but it must end our children, without a core dump.
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    limits.set_limits()
    processes.adopt_orphans()
    plan = decode(Plan, json.loads((directory / "plan.json").read_bytes()))
    journal = Journal(directory)
    with socket.socket(socket.AF_UNIX) as lock:
        if not _acquire(lock, journal):
            with journal.changed_status() as status:
                status.state = State.CANCELLED
            return
        with journal.changed_status() as status:
            status.state, status.started = State.RUNNING, time.time()
        workspace = Workspace(directory, plan.host.user)
        try:
            watchdog = Watchdog(plan, journal, read_setups(plan, workspace))
            supervisor = os.getpid()
            worker = os.fork()
            if not worker:
                _work(plan, workspace, journal, drivers[plan.options.engine], supervisor)
            error = _await_worker(worker, watchdog)
        finally:
            processes.end_descendants()
            workspace.remove()
        with journal.changed_status() as status:
            status.ended = time.time()
            if status.state is State.RUNNING:
                if error:
                    error.record_in(status)
                else:
                    status.state = State.CANCELLED
