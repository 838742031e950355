"""This module finds the reach before a sweep, in a run of its own that is then thrown away."""

import tempfile
from dataclasses import replace
from pathlib import Path

from pgbenchctl.control import conclusion, follow
from pgbenchctl.control.interrupts import Interrupts
from pgbenchctl.control.preparation import Share
from pgbenchctl.control.progress import Display
from pgbenchctl.experiment import record
from pgbenchctl.experiment.reach import reach_plan
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.hosts.inputs import located
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.model.reach import Reach
from pgbenchctl.results.findings import read_reach
from pgbenchctl.results.writer import RunWriter


def find_reach(
    ansible: Ansible,
    experiment: Experiment,
    share: Share,
    sweep: RunWriter,
    display: Display,
    interrupts: Interrupts,
) -> list[Reach]:
    """Return the reach of each arm whose source differs from its base's, found on one host."""
    inputs = located(sweep.manifest.inputs, sweep.path)
    plan, settled = reach_plan(experiment, share.plan, inputs)
    if not (plan and plan.reach):
        return settled
    manifest = replace(record.manifest(experiment), inputs=inputs)
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-reach-") as directory:
        writer = RunWriter.create(Path(directory), manifest)
        writer.add_host(plan, share.record.rendered)
        fleet = Fleet(ansible, writer)
        errors = follow.start(fleet, fleet.hosts, display, interrupts)
        # Nobody could come back for this run, so it is never left going.
        if follow.follow(fleet, display, interrupts, FollowOptions()):
            follow.abort(fleet)
        if interrupts.any():
            raise CancelledError
        if writer.is_done:
            return settled + read_reach(writer.path)
        failures = conclusion.failures_of(writer, errors | fleet.errors)
    cause = failures[0].message.partition("\n")[0] if failures else "it was cancelled"
    problem = f"the pass on the instrumented build failed: {cause}"
    return settled + [Reach(pair.arm, pair.base, unknown=problem) for pair in plan.reach.pairs]
