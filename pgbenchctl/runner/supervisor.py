"""Holds the host's lock while a worker runs the plan, and cleans up however that ends.

The worker spends its time inside libpq, where Python handles no signal. It commits its
results atomically, so it can simply be killed.
"""

from __future__ import annotations

import errno
import os
import resource
import signal
import socket
import time
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from pgbenchctl.model.options import EngineName
from pgbenchctl.runner.driver import DriverFactory
from pgbenchctl.runner.errors import DiskFullError, RefusedError, RunError
from pgbenchctl.runner.host import capacity, processes
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json, Plan, read_plan
from pgbenchctl.runner.sweep import sweep

# An abstract socket's name is shared by all users, needs no file, and is freed by any exit.
# Nothing listens on it. Each process of the test suite counts as a host of its own.
_HOST_LOCK = "\0pgbenchctl-host-lock" + os.environ.get("PGBENCHCTL_TEST_HOST", "")
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_AWAITED_SIGNALS = _STOP_SIGNALS | {signal.SIGCHLD}


def _acquire(lock: socket.socket, journal: Journal) -> bool:
    """Wait for the host. False if we were told to stop first."""
    while True:
        try:
            lock.bind(_HOST_LOCK)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return True
        if journal.status().get("state") != "waiting":
            journal.update_status(state="waiting", step="waiting for another sweep on this host")
        if signal.sigtimedwait(_STOP_SIGNALS, 0.5):
            return False


def _explained(error: Exception, workspace: Workspace) -> RunError:
    if not isinstance(error, RefusedError) and capacity.disk_is_full(
        workspace.clusters, [str(error)]
    ):
        return DiskFullError()
    if isinstance(error, RunError):
        return error
    traceback.print_exc()
    return RunError(f"the runner failed: {error}")


def _work(
    plan: Plan, workspace: Workspace, journal: Journal, make_driver: DriverFactory
) -> NoReturn:
    status = 0
    try:
        processes.die_with_parent()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED_SIGNALS)
        sweep(plan, workspace, journal, make_driver)
        journal.update_status(state="done")
    except Exception as raised:
        error = _explained(raised, workspace)
        if isinstance(error, DiskFullError):
            # There is room to say so only once the clusters are gone.
            status = errno.ENOSPC
        else:
            journal.update_status(state=error.state, message=error.message, hint=error.hint)
    finally:
        os._exit(status)


def _supervise(worker: int) -> Json:
    """Wait for the worker's end, and return the run's status for when it has left none."""
    while True:
        if signal.sigwait(_AWAITED_SIGNALS) in _STOP_SIGNALS:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
            return {"state": "cancelled"}
        ended, status = os.waitpid(worker, os.WNOHANG)
        if ended:
            full = os.waitstatus_to_exitcode(status) == errno.ENOSPC
            error = DiskFullError() if full else RunError("the runner was killed")
            return {"state": error.state, "message": error.message, "hint": error.hint}


def main(directory: Path, drivers: Mapping[EngineName, DriverFactory]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED_SIGNALS)
    # A shell's `&` leaves SIGQUIT ignored, and it is what ends our children, with no core dump.
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    processes.adopt_orphans()
    plan = read_plan(directory)
    journal = Journal(directory)
    with socket.socket(socket.AF_UNIX) as lock:
        if not _acquire(lock, journal):
            journal.update_status(state="cancelled")
            return
        journal.update_status(state="running", started=time.time())
        workspace = Workspace(directory.parent, plan.user)
        try:
            worker = os.fork()
            if not worker:
                _work(plan, workspace, journal, drivers[plan.engine])
            ending = _supervise(worker)
        finally:
            processes.end_descendants()
            workspace.remove()
        if journal.status()["state"] == "running":
            journal.update_status(**ending)
        journal.update_status(ended=time.time())
