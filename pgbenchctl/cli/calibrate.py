"""`pgbenchctl calibrate` measures a host's noise, and says what changes it can resolve."""

from dataclasses import replace

from pgbenchctl.cli import requests
from pgbenchctl.control import diagnostics, dry_run
from pgbenchctl.control.messages import mention
from pgbenchctl.control.reports import store_and_print
from pgbenchctl.experiment.resolve import resolve
from pgbenchctl.model.errors import SweepError
from pgbenchctl.report.diagnostics.calibration import render_json, render_text

_DEFAULT_SERVER = "18"


def run(flags: dict[str, object]) -> int:
    request = requests.request_of(flags)
    requests.refuse_sweep_options(request, "calibrate")
    if not request.options.servers and not request.options.arms:
        request = replace(request, options=replace(request.options, servers=[_DEFAULT_SERVER]))
    experiment = diagnostics.calibration_experiment(resolve(request))
    access = requests.access_for(experiment, flags)
    if flags.get("dry_run"):
        print(dry_run.describe(access, experiment))
        return 0
    hosts, writer = diagnostics.calibrate(access, experiment)
    text, json = render_text(hosts), render_json(hosts)
    store_and_print(writer.path / "calibration", text, json, experiment.options.format)
    mention(f"Figures: {writer.path}")
    failed = any(test.error for host in hosts for test in host.tests)
    return SweepError.exit_status if failed else 0
