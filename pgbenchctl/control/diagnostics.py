"""This module makes the runs of `explain` and `calibrate`, and analyses what they find."""

import itertools
import os
import re
from dataclasses import replace
from pathlib import Path

from pgbenchctl.analysis.diagnostics.calibration import Calibration, calibration
from pgbenchctl.analysis.diagnostics.explain.explanation import explanation_of
from pgbenchctl.analysis.diagnostics.explain.model import Explanation
from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.control.comparisons import report_of_own_arms
from pgbenchctl.control.launch import run_to_the_end
from pgbenchctl.experiment.explain import chosen_test, explain_experiment
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.experiment.windows import has_windows
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import StoredAccess
from pgbenchctl.model.options import ExplainOptions
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.results.findings import read_findings, read_noise
from pgbenchctl.results.reader import finished_run, read_manifest, read_run
from pgbenchctl.results.writer import RunWriter, check_unused


def _explain_access(login: LoginOptions, stored: StoredAccess | None, host: str) -> Access:
    """Return the access to this one of the run's hosts, unless the flags choose others."""
    if stored and login.inventory:
        stored.options.pop("limit", None)
    elif stored and stored.options.get("inventory"):
        stored.options["limit"] = [host]
    return Access.of(login, stored)


def _explain_directory(run: Path, test: str, given: str | None) -> Path:
    if given:
        check_unused(Path(given))
        return Path(given)
    if not os.access(run, os.W_OK):
        raise InputError(f"cannot write into {run}", "choose a directory with --out")
    stem = re.sub(r"[^\w.=+-]|^\.", "_", test, flags=re.ASCII)[:80]
    paths = (run / "explain" / f"{stem}-{number}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def explain(
    path: Path, given_test: str, options: ExplainOptions, login: LoginOptions
) -> tuple[Explanation, RunWriter, bool]:
    """Run one test of a run again. Return the explanation, its run, and whether an arm failed."""
    run, manifest = finished_run(path), read_manifest(path)
    test = chosen_test([info.name for info in run.tests], given_test)
    report = report_of_own_arms(run, replace(run.options, base=options.base or run.options.base))
    access = _explain_access(login, manifest.access, run.samples[0].host)
    longest = max((sample.seconds or 0 for sample in run.samples if sample.test == test), default=0)
    experiment = explain_experiment(path, manifest, test, options, access.inventory, longest)
    experiment = replace(experiment, out=_explain_directory(path, test, options.out))
    with Ansible(access) as ansible:
        writer = run_to_the_end(ansible, experiment)
    (clients,) = experiment.options.clients
    findings = read_findings(writer.path)
    explanation = explanation_of(run, report, read_run(writer.path), findings, test, clients)
    return explanation, writer, any(arm.error for arm in findings)


def calibration_experiment(experiment: Experiment) -> Experiment:
    """Return the experiment that runs this one's only arm against a twin of itself."""
    first, *others = experiment.arms
    if not all(arm.same_as(first) for arm in others):
        raise InputError("calibrate takes one server, build and config", "it makes the twin itself")
    if experiment.spec.runs_in_sequence:
        raise InputError(
            f"calibrate cannot split the rounds of the {experiment.options.engine} engine",
            "sweep the same server twice instead",
        )
    if has_windows(experiment.options, experiment.spec):
        raise InputError(
            "calibrate cannot split a test under --schedule steady or --rate",
            "sweep the same server twice instead",
        )
    if experiment.most_rounds < FEWEST_ROUNDS:
        raise InputError(f"--rounds: noise takes {FEWEST_ROUNDS} rounds or more")
    twins = [first, replace(first, name=f"{first.name}#2")]
    return replace(experiment, arms=twins, calibrating=True)


def calibrate(access: Access, experiment: Experiment) -> tuple[list[Calibration], RunWriter]:
    """Measure the noise, and return each host's calibration and the run."""
    with Ansible(access) as ansible:
        writer = run_to_the_end(ansible, experiment)
    by_host = zip(read_run(writer.path).hosts, read_noise(writer.path), strict=True)
    return [calibration(host, noise, conditions) for host, (noise, conditions) in by_host], writer
