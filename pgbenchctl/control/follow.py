"""This module starts a run on its hosts, and shows its progress until it ends or is left."""

import time
from contextlib import closing

from pgbenchctl.control.interrupts import Interrupts
from pgbenchctl.control.messages import warn
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts.ansible import CancelledError
from pgbenchctl.hosts.fleet import Fleet, HostErrors
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.model.status import State, Status
from pgbenchctl.results.host_files import HostFiles

_DEFAULT_PATIENCE_SECONDS = 600
_ALIVE = (State.RUNNING, State.WAITING)


def remaining_seconds(status: Status) -> float | None:
    if status.state is not State.RUNNING or status.remaining_seconds is None:
        return None
    # The host's clock may be behind or ahead of ours.
    age = max(0, time.time() - status.updated) if status.updated else 0
    return max(1.0, status.remaining_seconds - age)


def step_of(status: Status) -> str:
    if status.state is None or status.state in _ALIVE:
        return status.step or "starting"
    return status.state.value


def _show_progress(fleet: Fleet, display: Display) -> None:
    statuses = {host.name: host.status for host in fleet.hosts}
    if [status.state for status in statuses.values()] == [State.DONE] and not fleet.errors:
        return
    steps = []
    for name, status in statuses.items():
        step = f"lost ({fleet.errors[name].message})" if name in fleet.errors else step_of(status)
        steps.append(f"{name}: {step}" if len(statuses) > 1 else step)
    remaining = filter(None, map(remaining_seconds, statuses.values()))
    display.show(", ".join(steps), max(remaining, default=None))


def _can_detach(fleet: Fleet) -> bool:
    """Return whether the run is going, and no runner is about to accept or refuse its plan."""
    statuses = [host.status for host in fleet.hosts]
    if any(not status.accepted and status.state in (None, State.RUNNING) for status in statuses):
        return False
    return any(status.state in _ALIVE for status in statuses)


def _warn(errors: HostErrors, consequence: str) -> None:
    for name, error in errors.items():
        hint = f" ({error.hint})" if error.hint else ""
        warn(f"{name}: {consequence}: {error.message}{hint}")


def clear(fleet: Fleet, hosts: list[HostFiles]) -> None:
    _warn(fleet.clear(hosts), "the run's files were fetched, but not removed there")


def abort(fleet: Fleet) -> None:
    """Stop the runners, fetch what they have finished, and remove the run from the hosts."""
    _warn(fleet.stop(), "the runner could not be stopped, and may go on")
    fleet.fetch()
    clear(fleet, fleet.hosts)


def start(
    fleet: Fleet, hosts: list[HostFiles], display: Display, interrupts: Interrupts
) -> HostErrors:
    """Start the runners. Even after an error or a signal, only `follow` can tell which ones run."""
    try:
        return fleet.start(hosts, display.show, display.warn, lambda: interrupts.cancel)
    except CancelledError:
        return {}


def follow(fleet: Fleet, display: Display, interrupts: Interrupts, options: FollowOptions) -> bool:
    """Follow the run, and return whether it is left going."""
    patience = options.wait_for_host
    with closing(fleet.watch(_DEFAULT_PATIENCE_SECONDS if patience is None else patience)) as ticks:
        for _ in ticks:
            _show_progress(fleet, display)
            if interrupts.any():
                break
            if options.detach and _can_detach(fleet):
                return True
    if interrupts.cancel:
        display.show("stopping")
        abort(fleet)
    elif interrupts.leave and fleet.unended():
        return True
    else:
        display.show("clearing up")
        clear(fleet, fleet.hosts)
    return False
