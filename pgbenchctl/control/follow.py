"""Starts a run on its hosts, and shows its progress until it ends or is left."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pgbenchctl.control.interrupts import Interrupts
from pgbenchctl.control.messages import say
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts.ansible import CancelledError
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.results.host_files import HostFiles

_DEFAULT_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Following:
    detach: bool
    patience: float

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> "Following":
        """Takes its own out of the flags."""
        text = flags.pop("wait_for_host", _DEFAULT_PATIENCE_SECONDS)
        try:
            patience = float(text)
        except ValueError:
            patience = math.nan
        if not patience >= 0:
            raise InputError(f"--wait-for-host: cannot use {text!r}", "give seconds, such as 3600")
        return cls(flags.pop("detach", False), patience)


def remaining_seconds(status: dict[str, Any]) -> float | None:
    if status.get("state") != "running" or status.get("remaining_seconds") is None:
        return None
    # The host's clock may be behind or ahead of ours.
    return float(max(1, status["remaining_seconds"] - max(0, time.time() - status["updated"])))


def step_of(status: dict[str, Any]) -> str:
    state = status.get("state")
    return str(status.get("step", "starting") if state in (None, "running", "waiting") else state)


def _show(fleet: Fleet, display: Display) -> None:
    statuses = {host.name: host.status for host in fleet.hosts}
    several = len(statuses) > 1
    steps = [
        f"{name}: " * several
        + (f"lost ({fleet.errors[name].message})" if name in fleet.errors else step_of(status))
        for name, status in statuses.items()
    ]
    if steps != ["done"]:
        remaining = [left for each in statuses.values() if (left := remaining_seconds(each))]
        display.show(", ".join(steps), max(remaining, default=None))


def _under_way(host: HostFiles) -> bool:
    """Past the point where its runner could refuse the plan, or unable to get there soon."""
    status = host.status
    return bool(status.get("accepted")) or status.get("state") not in (None, "running")


def _report_errors(errors: dict[str, SweepError], what: str) -> None:
    for name, error in errors.items():
        say(f"warning: {name}: {what}: {error.message}" + f" ({error.hint})" * bool(error.hint))


def clear(fleet: Fleet, hosts: list[HostFiles]) -> None:
    _report_errors(fleet.clear(hosts), "the run's files were fetched, but not removed there")


def stop(fleet: Fleet) -> None:
    _report_errors(fleet.stop(), "the runner could not be stopped, and may go on")


def start(
    fleet: Fleet, hosts: list[HostFiles], display: Display, interrupts: Interrupts
) -> dict[str, SweepError]:
    """However this ends, any of them may be running, and only following them tells."""
    try:
        return fleet.start(hosts, display.show_task, lambda: interrupts.cancel)
    except CancelledError:
        return {}


def follow(fleet: Fleet, display: Display, interrupts: Interrupts, how: Following) -> bool:
    """Whether the run is left going."""
    with closing(fleet.watch(how.patience)) as watching:
        for _ in watching:
            _show(fleet, display)
            if interrupts.any():
                break
            if (
                how.detach
                and all(map(_under_way, fleet.hosts))
                and any(host.status.get("state") in ("running", "waiting") for host in fleet.hosts)
            ):
                return True
    if interrupts.cancel:
        display.show("stopping")
        stop(fleet)
        fleet.fetch()
    elif interrupts.leave and fleet.unended():
        return True
    else:
        display.show("clearing up")
    clear(fleet, fleet.hosts)
    return False
