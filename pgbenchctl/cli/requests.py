"""This module turns the flags that several commands share into checked options."""

import os
from pathlib import Path

from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.control.messages import announce
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import StoredAccess
from pgbenchctl.model.options import ReportOptions, RunOptions, SweepOptions
from pgbenchctl.model.options.declaration import declared
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.model.options.request import EXPERIMENT_FILE, REPEATED_FLAGS, Request
from pgbenchctl.parsing.validation import parse_flags, refuse_file_format
from pgbenchctl.results.reader import read_manifest, read_run
from pgbenchctl.results.writer import RunWriter, check_unused


def experiment_flags(flags: dict[str, object]) -> dict[str, object]:
    keys = {"file", REPEATED_FLAGS, *declared(SweepOptions)}
    return {key: value for key, value in flags.items() if key in keys}


def request_of(flags: dict[str, object]) -> Request:
    given = experiment_flags(flags)
    if not (name := given.pop("file", None)):
        return gather(given, None)
    file = Path(str(name))
    return gather(given, file / EXPERIMENT_FILE if os.path.isdir(file) else file)  # noqa: PTH112


def access_for(
    experiment: Experiment, flags: dict[str, object], stored: StoredAccess | None = None
) -> Access:
    """Return the access to the hosts. This is the last check, so it also shows the warnings."""
    options, inventories = experiment.options, list(map(str, experiment.inventories))
    # An experiment file can give these three of Ansible's options too.
    hosts = {"inventory": inventories, "limit": options.limit, "user": options.user}
    access = Access.of(parse_flags(LoginOptions, {**flags, **hosts}), stored)
    if experiment.out:
        check_unused(experiment.out)
    announce(warning.message for warning in experiment.warnings)
    return access


def report_options(flags: dict[str, object], stored: RunOptions) -> ReportOptions:
    """Return the options for a run's report. The sweep's choices hold unless they are given."""
    earlier = {"base": stored.base, "within": stored.within, "margin": stored.margin}
    return parse_flags(ReportOptions, {**earlier, **flags})


def open_run(flags: dict[str, object]) -> tuple[RunWriter, ReportOptions]:
    """Return the run that `status`, `cancel` or `resume` was given, and its report's options."""
    path = Path(str(flags["run"]))
    # The whole run is read, so that damage or a bad --base is found before a host is touched.
    options = report_options(flags, read_run(path).options)
    refuse_file_format(options)
    manifest = read_manifest(path)
    choose_bases(manifest.arms, options)
    return RunWriter(path, manifest), options


def refuse_sweep_options(request: Request, command: str, *more_keys: str) -> None:
    """Refuse the options of `sweep` that mean nothing to `calibrate` or `bisect`."""
    for key in (*more_keys, "precision", "budget", "fail_below", "base", "within", "each_setting"):
        if getattr(request.options, key):
            raise InputError(f"{request.named(key)} does not go with {command}", "leave it out")
    if request.options.format not in ("text", "json"):
        problem = f"{request.named('format')} does not go with {command}"
        raise InputError(problem, "choose text or json")
