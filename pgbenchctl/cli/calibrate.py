"""pgbenchctl calibrate"""

import sys
from dataclasses import replace
from typing import Any

from pgbenchctl.analysis.diagnostics.calibration import calibration
from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.cli import dry_run, requests
from pgbenchctl.control.follow import Following
from pgbenchctl.control.launch import see_through
from pgbenchctl.control.messages import say
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.report.diagnostics.calibration import render_json, render_text
from pgbenchctl.results.findings import read_noise
from pgbenchctl.results.reader import read_run

_DEFAULT_SERVER = "18"


def _twins(flags: dict[str, Any]) -> Experiment:
    request = requests.request_of(flags)
    requests.refuse(request, "calibrate", ("precision", "budget", "fail_below", "base", "within"))
    if not request.options.servers and not request.options.arms:
        request = replace(request, options=replace(request.options, servers=[_DEFAULT_SERVER]))
    experiment = resolve(request)
    first, *others = experiment.arms
    if not all(each.same_as(first) for each in others):
        raise InputError("calibrate takes one server, build and config", "it makes the twin itself")
    if experiment.spec.runs_in_sequence:
        raise InputError(
            f"calibrate cannot split the rounds of the {experiment.options.engine} engine",
            "sweep the same server twice instead",
        )
    if experiment.most_rounds < FEWEST_ROUNDS:
        raise InputError(f"--rounds: noise takes {FEWEST_ROUNDS} rounds or more")
    twins = [first, replace(first, name=f"{first.name}#2")]
    return replace(experiment, arms=twins, calibrating=True)


def run(flags: dict[str, Any]) -> int:
    how = Following.from_flags(flags)
    experiment = _twins(flags)
    access = requests.access_for(experiment, flags)
    if flags.get("dry_run"):
        return dry_run.show(access, experiment)
    with Ansible(access) as ansible:
        writer = see_through(ansible, experiment, how)
    by_host = zip(read_run(writer.path).hosts, read_noise(writer.path), strict=True)
    found = [calibration(host, *own) for host, own in by_host]
    rendered = {"text": render_text(found), "json": render_json(found)}
    writer.write("calibration.txt", rendered["text"])
    writer.write("calibration.json", rendered["json"])
    print(rendered[experiment.options.format], end="")
    sys.stdout.flush()
    say(f"Figures: {writer.path}")
    failed = any(test.error for each in found for test in each.tests)
    return SweepError.exit_status if failed else 0
