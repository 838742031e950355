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
from pathlib import Path
from typing import NoReturn

from pgbenchctl.runner import processes
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Plan, read_plan
from pgbenchctl.runner.sweep import sweep
from pgbenchctl.runner.workspace import Workspace

# An abstract socket's name is shared by all users, needs no file, and is freed by any exit.
# Nothing listens on it.
_HOST_LOCK = "\0pgbenchctl-host-lock"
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


def _work(plan: Plan, workspace: Workspace, journal: Journal) -> NoReturn:
    try:
        processes.die_with_parent()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED_SIGNALS)
        sweep(plan, workspace, journal)
        journal.update_status(state="done")
    except RunError as error:
        journal.update_status(state=error.state, message=error.message, hint=error.hint)
    except Exception as error:
        journal.update_status(state="failed", message=f"the runner failed: {error}")
        traceback.print_exc()
    finally:
        os._exit(0)


def _supervise(worker: int) -> str:
    """Wait for the worker's end, and return the state that the run is in if it names none."""
    while True:
        stop = signal.sigwait(_AWAITED_SIGNALS) in _STOP_SIGNALS
        if stop:
            os.kill(worker, signal.SIGKILL)
        if os.waitpid(worker, 0 if stop else os.WNOHANG)[0]:
            return "cancelled" if stop else "failed"


def main(directory: Path) -> None:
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
                _work(plan, workspace, journal)
            state = _supervise(worker)
        finally:
            processes.end_descendants()
            workspace.remove()
        if journal.status()["state"] == "running":
            message = "the runner was killed or ran out of disk" if state == "failed" else None
            journal.update_status(state=state, message=message)
        journal.update_status(ended=time.time())
