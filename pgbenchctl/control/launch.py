"""This module takes an experiment through preparation and measuring, to the end of its run."""

import time
from dataclasses import dataclass, replace

from pgbenchctl.control import conclusion, follow
from pgbenchctl.control.forecast import steady_forecast
from pgbenchctl.control.interrupts import INTERRUPTED, Interrupts, deferred_interrupts
from pgbenchctl.control.messages import command, mention, say, show_error
from pgbenchctl.control.preparation import deal_shares, prepare
from pgbenchctl.control.progress import Display
from pgbenchctl.control.reach import find_reach
from pgbenchctl.experiment import record
from pgbenchctl.experiment.reach import only_affected
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.hosts.fleet import Fleet, HostErrors
from pgbenchctl.hosts.inputs import stored_input
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.model.manifest import StoredInput, Timings
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.model.status import State
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.results.writer import RunWriter
from pgbenchctl.suites.setups.model import InputFile


@dataclass(frozen=True)
class _Launch:
    writer: RunWriter
    left_going: bool
    errors: HostErrors


def _stored(file: InputFile, writer: RunWriter) -> StoredInput:
    if not file.private:
        return stored_input(file.path, file.text)
    name = writer.write_private(file.input.name, file.text or "")
    # With a relative path, the run can still be resumed after a move.
    return replace(stored_input(writer.path / name, None), path=name)


def _prepare(
    ansible: Ansible,
    experiment: Experiment,
    writer: RunWriter,
    display: Display,
    interrupts: Interrupts,
) -> None:
    """Prepare the hosts, and put into the run directory all that a start or a resume needs."""
    if experiment.extends:
        writer.add_earlier(experiment.extends)
    shares, left_out = prepare(ansible, experiment, interrupts, display=display)
    first, others = shares[0].record, [share.record.host for share in shares[1:]]
    stored = record.stored_files(experiment, first.host, first.uncommitted, others)
    for name, content in stored.items():
        writer.write(name, content)
    for file in experiment.inputs:
        writer.manifest.inputs[file.input.file] = _stored(file, writer)
    if forecast := steady_forecast(shares[0].plan):
        display.mention(forecast)
    writer.manifest.warnings += [RunWarning(WarningCode.HOST_LEFT_OUT, text) for text in left_out]
    reach = find_reach(ansible, experiment, shares[0], writer, display, interrupts)
    if reach and experiment.only_affected:
        experiment = only_affected(experiment, reach)
        shares = deal_shares(experiment, [share.record for share in shares])
    writer.manifest.reach, writer.manifest.tests = reach, record.test_infos(experiment.suite)
    writer.save_manifest()
    for share in shares:
        writer.add_host(share.plan, share.record.rendered)


def _launch(
    ansible: Ansible, experiment: Experiment, interrupts: Interrupts, options: FollowOptions
) -> _Launch:
    """Prepare, start and follow a run. An experiment that is refused leaves no run directory."""
    started = time.monotonic()
    manifest = record.manifest(experiment)
    manifest.access = ansible.access.stored()
    writer = RunWriter.create(experiment.out, manifest)
    with Display() as display:
        try:
            _prepare(ansible, experiment, writer, display, interrupts)
        except (SweepError, CancelledError, OSError):
            writer.discard()
            raise
        if ansible.access.inventory and interrupts.may_leave:
            mention(f"The run is {writer.path}. Once started, it goes on without this command.")
        fleet = Fleet(ansible, writer)
        errors = follow.start(fleet, fleet.hosts, display, interrupts)
        left_going = follow.follow(fleet, display, interrupts, options)
    errors |= fleet.errors
    if not left_going:
        manifest.timings = Timings(ansible.seconds, time.monotonic() - started)
        writer.save_manifest()
        if not errors and all(host.status.state is State.REFUSED for host in fleet.hosts):
            refusal = conclusion.failures_of(writer, errors)[0]
            refusal.exit_status = InputError.exit_status
            writer.discard()
            raise refusal
    return _Launch(writer, left_going, errors)


def sweep(access: Access, experiment: Experiment, options: FollowOptions) -> int:
    """Run a sweep and report on it, or leave it going. Return the command's exit status."""
    remote = bool(access.inventory)
    with Ansible(access) as ansible, deferred_interrupts(remote=remote) as interrupts:
        try:
            launch = _launch(ansible, experiment, interrupts, options)
        except CancelledError:
            say("Interrupted before anything was measured.")
            return INTERRUPTED
        if launch.left_going:
            return conclusion.leave(launch.writer, interrupts, launch.errors)
        status = conclusion.conclude(launch.writer, experiment.options, launch.errors)
    return INTERRUPTED if interrupts.cancel and status == SweepError.exit_status else status


def run_to_the_end(
    ansible: Ansible, experiment: Experiment, options: FollowOptions | None = None
) -> RunWriter:
    """Make a run that is useless unless whole. Any signal cancels it, and a failure raises."""
    with deferred_interrupts(may_leave=False) as interrupts:
        launch = _launch(ansible, experiment, interrupts, options or FollowOptions())
    writer = launch.writer
    if writer.is_done and not interrupts.any():
        return writer
    if writer.is_on_a_host:
        say(f"{command('cancel', writer.path)} clears the host.")
    elif interrupts.any():
        writer.discard()
    if interrupts.any():
        raise KeyboardInterrupt
    failures = conclusion.failures_of(writer, launch.errors)
    for failure in failures[:-1]:
        show_error(failure)
    raise failures[-1] if failures else SweepError("the run was cancelled")
