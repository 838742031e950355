"""Takes an experiment from its plan to the end of its run, or until that is left going."""

import time
from dataclasses import dataclass

from pgbenchctl.control import conclusion, follow, runs
from pgbenchctl.control.follow import Following
from pgbenchctl.control.interrupts import Interrupts, deferred_interrupts
from pgbenchctl.control.messages import announce, say, show_error
from pgbenchctl.control.preparation import prepare
from pgbenchctl.control.progress import Display
from pgbenchctl.experiment import record
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts import inputs
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.model.manifest import StoredAccess, StoredInput, Timings
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.results.writer import RunWriter


@dataclass(frozen=True)
class Launched:
    writer: RunWriter
    going: bool
    # By host, what the controller met on the way.
    errors: dict[str, SweepError]


def _prepare(
    ansible: Ansible,
    experiment: Experiment,
    writer: RunWriter,
    display: Display,
    interrupts: Interrupts,
) -> None:
    """Leaves in the run directory all that starting, or resuming, needs."""
    shares, left_out = prepare(
        ansible, experiment, dry_run=False, on_task=display.show_task, cancelled=interrupts.any
    )
    announce([*left_out, *(text for share in shares for text in share.host["notices"])])
    host, uncommitted = shares[0].plan(experiment).host, shares[0].host["uncommitted"]
    for name, content in record.stored_files(experiment, host, uncommitted).items():
        writer.write(name, content)
    writer.manifest.inputs = decode(dict[str, StoredInput], inputs.described(experiment.inputs))
    writer.manifest.warnings += [RunWarning(WarningCode.HOST_LEFT_OUT, text) for text in left_out]
    writer.save_manifest()
    for share in shares:
        writer.add_host(share.plan(experiment), share.host["rendered"])


def launch(
    ansible: Ansible, experiment: Experiment, interrupts: Interrupts, how: Following
) -> Launched:
    """Leaves no run directory if the plan is refused."""
    started = time.monotonic()
    manifest = record.manifest(experiment)
    manifest.access = decode(StoredAccess, ansible.access.stored())
    writer = RunWriter.create(experiment.out, manifest)
    with Display() as display:
        try:
            _prepare(ansible, experiment, writer, display, interrupts)
        except (SweepError, CancelledError, OSError):
            writer.discard()
            raise
        if ansible.access.inventory and interrupts.may_leave:
            say(f"The run is {writer.path}. Once started, it goes on without this command.")
        fleet = Fleet(ansible, writer)
        errors = follow.start(fleet, fleet.hosts, display, interrupts)
        going = follow.follow(fleet, display, interrupts, how)
    errors |= fleet.errors
    if not going:
        writer.manifest.timings = Timings(ansible.seconds, time.monotonic() - started)
        writer.save_manifest()
        failures = conclusion.failures_of(writer, errors)
        if len(failures) == len(fleet.hosts) and all(isinstance(e, InputError) for e in failures):
            writer.discard()
            raise failures[0]
    return Launched(writer, going, errors)


def see_through(ansible: Ansible, experiment: Experiment, how: Following) -> RunWriter:
    """For a run that is of use only whole. Any signal cancels it."""
    with deferred_interrupts(may_leave=False) as interrupts:
        try:
            launched = launch(ansible, experiment, interrupts, how)
        except CancelledError:
            raise KeyboardInterrupt from None
    writer = launched.writer
    if writer.is_done and not interrupts.any():
        return writer
    if writer.is_on_a_host:
        say(f"{runs.command('cancel', writer)} clears the host.")
    if interrupts.any():
        if not writer.is_on_a_host:
            writer.discard()
        raise KeyboardInterrupt
    *others, last = conclusion.failures_of(writer, launched.errors) or [SweepError("cancelled")]
    for error in others:
        show_error(error)
    raise SweepError(last.message, last.hint)
