"""This module makes the experiment that takes a close look at one test of an earlier run."""

from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.manifest import Manifest
from pgbenchctl.model.options import ExplainOptions
from pgbenchctl.model.options.request import EXPERIMENT_FILE
from pgbenchctl.model.plan import ExplainRequest


def chosen_test(names: list[str], given: str) -> str:
    """Return the one test that the user means. A statement of a script stands for its script."""
    if given in names:
        return given
    wanted = given.strip().lower()
    patterns = (wanted, f"{wanted}_*=*", f"{wanted}.*")
    found = [name for name in names if f"{wanted} ".startswith(f"{name.lower()} ")] or [
        name for name in names if any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
    ]
    if not found:
        raise InputError(f"the run has no test {given}", suggest(given, names))
    if len(found) > 1:
        raise InputError(f"{given} could be several tests", f"choose one of {', '.join(found)}")
    return found[0]


def _flags(manifest: Manifest, test: str, wishes: ExplainOptions) -> dict[str, object]:
    """Return the flags that set this experiment apart from the run's own."""
    options = manifest.options
    if wishes.clients and wishes.clients not in options.clients:
        counts = ", ".join(map(str, options.clients))
        raise InputError(f"--clients: the run never had {wishes.clients}", f"it had {counts}")
    if wishes.seconds and not wishes.perf:
        raise InputError("--seconds: it is for --perf", "leave it out")
    return {
        "rounds": 1,
        "clients": wishes.clients or options.clients[0],
        "precision": None,
        "budget": None,
        **ENGINES[options.engine].spec.explain_flags(manifest, test, wishes),
    }


def explain_experiment(
    run: Path,
    manifest: Manifest,
    name: str,
    wishes: ExplainOptions,
    inventory: list[str],
    seconds_in_the_run: float,
) -> Experiment:
    """Return the run's experiment, cut down to explaining one test that took so long in it."""
    file = run / EXPERIMENT_FILE
    flags = _flags(manifest, name, wishes)
    if inventory:
        flags["inventory"] = inventory
    if work_dir := wishes.work_dir or manifest.work_dir:
        flags["work_dir"] = work_dir
    experiment = resolve(gather(flags, file))
    tests = [test for test in experiment.suite.tests if test.name == name] or [
        # A mix of scripts had its full name in a run of format 1.
        test
        for test in experiment.suite.tests
        if name in test.other_names
    ]
    if not tests:
        raise InputError(f"{file} no longer has {name}", "undo the change to it")
    if [arm.name for arm in experiment.arms] != [arm.name for arm in manifest.arms]:
        raise InputError(f"{file} has other arms now", "undo the change to it")
    suite, variants = experiment.spec.explained(experiment.suite, tests[0], wishes)
    request = ExplainRequest(variants, wishes.repeats, wishes.perf, seconds_in_the_run)
    return replace(experiment, suite=suite, explain=request)
