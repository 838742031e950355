"""A bisection runs the user's experiment on the commits between two of one repository."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from pgbenchctl.experiment.git import git
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.experiment.servers import Server
from pgbenchctl.model.diagnostics.bisection import Commit
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ArmOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.suites.selection import is_chosen

# An arm is named by so many digits of its commit's hash.
NAME_LENGTH = 12


def _git(repository: str, *words: str) -> tuple[bool, str]:
    if not shutil.which("git"):
        raise InputError("bisect needs git on this machine", "install it")
    succeeded, output = git(repository, *words)
    return succeeded, output.decode(errors="replace").strip()


def _commit_hash(repository: str, server: Server) -> str:
    name = f"{server.ref}^{{commit}}"
    found, output = _git(repository, "rev-parse", "--verify", "--end-of-options", name)
    if not found:
        problem = "is no git repository" if "not a git" in output else f"has no commit {server.ref}"
        raise InputError(f"{server.location} {problem}", "check the name, or fetch it")
    return output


def _hint_for_unrelated(repository: str, first: str, last: str) -> str | None:
    related, fork = _git(repository, "merge-base", first, last)
    if fork == first:
        return "start from a commit of `git log --first-parent`"
    if fork == last:
        return "give the older one first; a speed-up is found too"
    return f"they parted at {fork[:12]}; if that is good too, start there" if related else None


def _list_commits(repository: str, good: Server, bad: Server) -> list[Commit]:
    first, last = _commit_hash(repository, good), _commit_hash(repository, bad)
    if first == last:
        raise InputError(f"{good.ref} and {bad.ref} are the same commit")
    listing = ("rev-list", "--first-parent", "--reverse", "--format=%P%x00%s")
    lines = _git(repository, *listing, last, "--not", f"{first}^@")[1].split("\n")
    commits = []
    for head, rest in zip(lines[::2], lines[1::2], strict=False):
        parents, _, subject = rest.partition("\0")
        commits.append(Commit(head.removeprefix("commit "), subject, " " in parents))
    if not commits or commits[0].hash != first:
        raise InputError(
            f"{good.ref} is not on the line that leads to {bad.ref}",
            _hint_for_unrelated(repository, first, last),
        )
    return commits


def commits_between(good: Server, bad: Server) -> list[Commit]:
    """Return both ends and the first parents between them. The repository is only read."""
    if {good.kind, bad.kind} != {"repository"} or good.location != bad.location:
        raise InputError(
            "bisect needs two commits of one repository",
            "write REPO@GOOD REPO@BAD, such as ../postgres@master~100 ../postgres@master",
        )
    if Path(good.location).is_dir():
        return _list_commits(good.location, good, bad)
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-git-") as clone:
        words = ("clone", "--bare", "--quiet", "--filter=tree:0", "--", good.location, ".")
        cloned, output = _git(clone, *words)
        if not cloned:
            raise InputError(f"cannot clone {good.location}: {output}")
        return _list_commits(clone, good, bad)


def on_commits(request: Request, repository: str, hashes: list[str]) -> Experiment:
    """Return the experiment with one arm for each commit. Each commit gets all the patches."""
    patches = [str(request.path(text, "patch").absolute()) for text in request.options.patch]
    arms = [
        ArmOptions(name=commit[:NAME_LENGTH], server=f"{repository}@{commit}", patches=patches)
        for commit in dict.fromkeys(hashes)
    ]
    options = replace(request.options, arms=arms, servers=[], patch=[], base=None, reach=False)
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
