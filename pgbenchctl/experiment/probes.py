"""The experiments of a bisection: the user's own, on other commits."""

from dataclasses import replace

from pgbenchctl.experiment.options import ArmOptions
from pgbenchctl.experiment.request import Request
from pgbenchctl.experiment.resolve import Experiment, matches, resolve
from pgbenchctl.model.errors import InputError

# With one test in a round, a sweep's usual length would leave most of the time to the restarts.
_SECONDS = 0.3
NAME_LENGTH = 12


def on_commits(
    request: Request, repository: str, hashes: list[str], **changes: object
) -> Experiment:
    """Each commit gets all the patches."""
    servers = {each[:NAME_LENGTH]: f"{repository}@{each}" for each in hashes}
    given = request.options
    patches = [str(request.path(each, "patch").absolute()) for each in given.patch]
    arms = [ArmOptions(name=name, server=text, patches=patches) for name, text in servers.items()]
    changes |= {"arms": arms, "servers": [], "patch": [], "base": None}
    options = given.model_copy(update=changes)
    experiment = resolve(replace(request, options=options))
    sized = given.seconds or given.transactions or "profile" in given.model_fields_set
    if experiment.options.engine == "native" and not sized:
        options = options.model_copy(update={"seconds": _SECONDS})
        experiment = resolve(replace(request, options=options))
    if len(experiment.arms) != len(servers):
        raise InputError("bisect takes one build and one config", "use --set in place of --vary")
    return experiment


def asked_tests(experiment: Experiment) -> set[str]:
    """Without the steps that run only because a later one needs them."""
    patterns = experiment.options.tests or ["*"]
    return {test.name for test in experiment.suite.tests if any(matches(test, p) for p in patterns)}
