"""pgbenchctl resume"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pgbenchctl.cli import bisect
from pgbenchctl.control import conclusion, follow, runs
from pgbenchctl.control.follow import Following
from pgbenchctl.control.interrupts import deferred_interrupts
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts import inputs
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.results import bisections
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.writer import RunWriter


def _plan_restarts(
    fleet: Fleet, writer: RunWriter, hosts: list[HostFiles]
) -> tuple[list[HostFiles], dict[str, SweepError]]:
    """A host starts again only when its earlier runner is known to be gone, with all its files
    fetched. So no round can be measured twice."""
    stopped = [h for h in hosts if h.contact["ended"] and h.status["state"] != "done"]
    if stopped:
        inputs.check_unchanged(writer.manifest["inputs"])
    errors = fleet.clear(stopped)
    cleared = [host for host in stopped if host.name not in errors]
    for host in cleared:
        host.add_resuming_plan()
    return cleared, errors


def run(flags: dict[str, Any]) -> int:
    if (Path(flags["run"]) / bisections.STATE_FILE).exists():
        return bisect.resume(flags)
    told_to_wait = "wait_for_host" in flags
    how = Following.from_flags(flags)
    writer, options = runs.open_run(flags)
    if made_by := writer.manifest.get("command"):
        raise InputError(
            f"{writer.path} is from {made_by}, which cannot be resumed", "run it again"
        )
    options = replace(options, fail_below=options.fail_below or writer.manifest.fail_below)
    if runs.is_over(writer):
        return conclusion.conclude(writer, options, {})
    access = runs.access_to(writer, flags)
    runs.await_claim(writer)
    runs.require_hosts(writer, claimed=True)
    with Ansible(access) as ansible, Display() as display:
        fleet = Fleet(ansible, writer)
        display.show("fetching")
        fleet.fetch()
        errors: dict[str, SweepError] = {}
        hosts, away = fleet.hosts, [host for host in fleet.hosts if host.name in fleet.errors]
        with deferred_interrupts(own_hosts=bool(access.inventory)) as interrupts:
            while hosts:
                restarts, uncleared = _plan_restarts(fleet, writer, hosts)
                errors |= uncleared
                if restarts:
                    errors |= follow.start(fleet, restarts, display, interrupts)
                if away and set(away) == set(fleet.unended()) and not told_to_wait:
                    # Nothing is under way, and the user is here to see why.
                    how = Following(how.detach, patience=0)
                going = follow.follow(fleet, display, interrupts, how)
                # Those that were rebooting when we first looked.
                back = [host for host in away if host.status.get("state") == "failed"]
                hosts, away = [] if going or interrupts.any() else back, []
    if going:
        return conclusion.leave(writer, interrupts, errors | fleet.errors)
    return conclusion.conclude(writer, options, errors | fleet.errors)
