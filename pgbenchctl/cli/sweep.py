"""pgbenchctl sweep"""

from typing import Any

from pgbenchctl.cli import INTERRUPTED, dry_run, requests
from pgbenchctl.control import conclusion, runs
from pgbenchctl.control.follow import Following
from pgbenchctl.control.interrupts import Interrupts, deferred_interrupts
from pgbenchctl.control.launch import launch
from pgbenchctl.control.messages import say
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.model.errors import SweepError


def _measure(
    ansible: Ansible, experiment: Experiment, interrupts: Interrupts, how: Following
) -> int:
    launched = launch(ansible, experiment, interrupts, how)
    if launched.going:
        return conclusion.leave(launched.writer, interrupts, launched.errors)
    status = conclusion.conclude(launched.writer, experiment.options, launched.errors)
    return INTERRUPTED if interrupts.cancel and status == SweepError.exit_status else status


def run(flags: dict[str, Any]) -> int:
    how = Following.from_flags(flags)
    experiment = resolve(requests.request_of(flags))
    runs.check_base(experiment.arm_labels, experiment.options)
    reach = requests.access_for(experiment, flags)
    if flags.get("dry_run"):
        return dry_run.show(reach, experiment)
    with Ansible(reach) as ansible, deferred_interrupts(own_hosts=bool(reach.inventory)) as signals:
        try:
            return _measure(ansible, experiment, signals, how)
        except CancelledError:
            say("Interrupted before anything was measured.")
            return INTERRUPTED
