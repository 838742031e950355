"""`pgbenchctl sweep` measures servers, builds, patches and configs against each other."""

from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.cli import requests
from pgbenchctl.control import dry_run, launch
from pgbenchctl.experiment.resolve import resolve
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.parsing.validation import parse_flags


def run(flags: dict[str, object]) -> int:
    follow_options = parse_flags(FollowOptions, flags)
    experiment = resolve(requests.request_of(flags))
    # A bad --base or --within is refused now, rather than when the measuring is over.
    choose_bases(experiment.arm_labels, experiment.options)
    access = requests.access_for(experiment, flags)
    if flags.get("dry_run"):
        print(dry_run.describe(access, experiment))
        return 0
    return launch.sweep(access, experiment, follow_options)
