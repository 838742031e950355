"""The experiments of a bisection are the user's own experiment, on other commits."""

from dataclasses import replace

from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ArmOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.suites.selection import is_chosen

# An arm is named by so many digits of its commit's hash.
NAME_LENGTH = 12


def on_commits(request: Request, repository: str, hashes: list[str]) -> Experiment:
    """Return the experiment with one arm for each commit. Each commit gets all the patches."""
    patches = [str(request.path(text, "patch").absolute()) for text in request.options.patch]
    arms = [
        ArmOptions(name=commit[:NAME_LENGTH], server=f"{repository}@{commit}", patches=patches)
        for commit in dict.fromkeys(hashes)
    ]
    options = replace(request.options, arms=arms, servers=[], patch=[], base=None)
    experiment = resolve(replace(request, options=options))
    if len(experiment.arms) != len(arms):
        raise InputError("bisect takes one build and one config", "use --set in place of --vary")
    is_sized = options.seconds or options.transactions or "profile" in request.given
    if experiment.spec.bisection_seconds and not is_sized:
        options = replace(options, seconds=experiment.spec.bisection_seconds)
        return resolve(replace(request, options=options))
    return experiment


def asked_tests(experiment: Experiment) -> set[str]:
    """Return the tests' names, without the steps that run only because a later one needs them."""
    patterns = experiment.options.tests
    return {test.name for test in experiment.suite.tests if is_chosen(test, patterns)}
