"""This module takes up a run that a sweep began, for `status`, `cancel` and `resume`."""

import math
import time
from dataclasses import replace

from pgbenchctl.control import conclusion, follow
from pgbenchctl.control.interrupts import deferred_interrupts
from pgbenchctl.control.messages import command, mention
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts import inputs
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.fleet import Fleet, HostErrors
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.model.options.hosts import FollowOptions, LoginOptions
from pgbenchctl.model.status import State
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.writer import RunWriter

_SECONDS_BETWEEN_STOPS = 10


def is_over(writer: RunWriter) -> bool:
    """Return whether the run is done, and has been removed from every host."""
    return bool(writer.hosts) and writer.is_done and not writer.is_on_a_host


def _access_to(writer: RunWriter, login: LoginOptions) -> Access:
    if not writer.manifest.access:
        raise InputError(
            f"{writer.path} is from a release whose runs could not be taken up again",
            f"{command('report', writer.path)} reports it, and its experiment.yml repeats it",
        )
    if login.limit:
        raise InputError("--limit: the run's hosts were chosen by its sweep", "leave it out")
    return Access.of(login, writer.manifest.access)


def _require_hosts(writer: RunWriter) -> None:
    if writer.hosts:
        return
    if writer.claim():
        raise InputError(f"{writer.path} never started to measure", "remove it, and sweep again")
    raise InputError(f"{writer.path} is still being prepared", "Ctrl-C stops its sweep")


def _await_claim(writer: RunWriter, seconds: float = math.inf) -> None:
    deadline = time.monotonic() + seconds
    if not writer.claim():
        mention("Waiting for the other pgbenchctl that follows this run.")
    while not writer.claim() and time.monotonic() < deadline:
        time.sleep(0.2)


def refresh(writer: RunWriter, login: LoginOptions, options: ReportOptions) -> HostErrors:
    """Fetch what the hosts have measured so far, and update the reports in the run directory."""
    _require_hosts(writer)
    # If another command follows the run, it is fetching already.
    if not writer.claim() or not writer.is_on_a_host:
        return {}
    with Ansible(_access_to(writer, login)) as ansible:
        fleet = Fleet(ansible, writer)
        fleet.fetch()
        follow.clear(fleet, [host for host in fleet.hosts if host.status.state is State.DONE])
    conclusion.write_reports(writer, options, printed=False)
    return fleet.errors


def cancel(writer: RunWriter, login: LoginOptions, options: ReportOptions) -> HostErrors:
    """Stop the run, and report what it finished. Return the errors of hosts where it may go on."""
    access = _access_to(writer, login)
    _require_hosts(writer)
    with Ansible(access) as ansible:
        fleet = Fleet(ansible, writer)
        # A command that follows the run ends with the runners, but may have yet to start them.
        while True:
            claimed, errors = writer.claim(), fleet.stop()
            if claimed or errors:
                break
            _await_claim(writer, _SECONDS_BETWEEN_STOPS)
        if writer.claim():
            fleet.fetch()
            follow.clear(fleet, fleet.hosts)
            conclusion.write_reports(writer, options, printed=True)
    return {name: ansible.name_host(name, error) for name, error in (fleet.errors | errors).items()}


def _plan_restarts(
    fleet: Fleet, writer: RunWriter, hosts: list[HostFiles]
) -> tuple[list[HostFiles], HostErrors]:
    """Give a new plan to each host that stopped early. Return those hosts, and any errors.

    A host restarts only when its earlier runner is known to be gone, and all its files are
    fetched. So no round can be measured twice.
    """
    stopped = [host for host in hosts if host.contact.ended and host.status.state is not State.DONE]
    if stopped:
        inputs.check_unchanged(inputs.located(writer.manifest.inputs, writer.path))
    errors = fleet.clear(stopped)
    cleared = [host for host in stopped if host.name not in errors]
    for host in cleared:
        host.add_resuming_plan()
    return cleared, errors


def resume(
    writer: RunWriter, login: LoginOptions, options: ReportOptions, follow_options: FollowOptions
) -> int:
    """Follow the run, restart it on hosts where it stopped, and return the exit status."""
    access = _access_to(writer, login)
    _await_claim(writer)
    _require_hosts(writer)
    errors: HostErrors = {}
    with Ansible(access) as ansible, Display() as display:
        fleet = Fleet(ansible, writer)
        display.show("fetching")
        fleet.fetch()
        hosts, lost = fleet.hosts, [host for host in fleet.hosts if host.name in fleet.errors]
        with deferred_interrupts(remote=bool(access.inventory)) as interrupts:
            while hosts:
                restarts, uncleared = _plan_restarts(fleet, writer, hosts)
                errors |= uncleared
                if restarts:
                    errors |= follow.start(fleet, restarts, display, interrupts)
                only_lost_hosts_remain = bool(lost) and set(lost) == set(fleet.unended())
                if only_lost_hosts_remain and follow_options.wait_for_host is None:
                    # Nothing is under way, and the user is here to see why.
                    follow_options = replace(follow_options, wait_for_host=0)
                left_going = follow.follow(fleet, display, interrupts, follow_options)
                if left_going or interrupts.any():
                    break
                # A host that was rebooting at the first look is restarted in a second pass.
                hosts, lost = [host for host in lost if host.status.state is State.FAILED], []
    if left_going:
        return conclusion.leave(writer, interrupts, errors | fleet.errors)
    return conclusion.conclude(writer, options, errors | fleet.errors)
