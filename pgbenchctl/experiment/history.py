"""The commits between two of one repository. It only reads the repository."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from pgbenchctl.experiment.servers import Server
from pgbenchctl.model.errors import InputError


def _git(repository: str, *words: str) -> tuple[bool, str]:
    # A hook's GIT_DIR would outrank the repository that was given.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            ["git", "-c", "safe.directory=*", "-C", repository, *words],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=variables | {"GIT_TERMINAL_PROMPT": "0"},
        )
    except OSError:
        raise InputError("bisect needs git on this machine", "install it") from None
    said = done.stderr if done.returncode else done.stdout
    return done.returncode == 0, said.decode(errors="replace").strip()


def _resolved(repository: str, server: Server) -> str:
    name = f"{server.ref}^{{commit}}"
    found, said = _git(repository, "rev-parse", "--verify", "--end-of-options", name)
    if not found:
        problem = "is no git repository" if "not a git" in said else f"has no commit {server.ref}"
        raise InputError(f"{server.location} {problem}", "check the name, or fetch it")
    return said


def _listed(repository: str, good: Server, bad: Server) -> list[tuple[str, str, bool]]:
    first, last = _resolved(repository, good), _resolved(repository, bad)
    if first == last:
        raise InputError(f"{good.ref} and {bad.ref} are the same commit")
    listing = ("rev-list", "--first-parent", "--reverse", "--format=%P%x00%s")
    lines = _git(repository, *listing, last, "--not", f"{first}^@")[1].split("\n")
    commits = []
    for head, rest in zip(lines[::2], lines[1::2], strict=False):
        parents, _, subject = rest.partition("\0")
        commits.append((head.removeprefix("commit "), subject, " " in parents))
    if not commits or commits[0][0] != first:
        related, fork = _git(repository, "merge-base", first, last)
        hint = f"they parted at {fork[:12]}; if that is good too, start there" if related else None
        hint = "give the older one first; a speed-up is found too" if fork == last else hint
        hint = "start from a commit of `git log --first-parent`" if fork == first else hint
        raise InputError(f"{good.ref} is not on the line that leads to {bad.ref}", hint)
    return commits


def commits_between(good: Server, bad: Server) -> list[tuple[str, str, bool]]:
    """With both ends, by first parents: each one's hash, subject and whether it is a merge."""
    if {good.kind, bad.kind} != {"repository"} or good.location != bad.location:
        raise InputError(
            "bisect needs two commits of one repository",
            "write REPO@GOOD REPO@BAD, such as ../postgres@master~100 ../postgres@master",
        )
    with ExitStack() as held:
        repository = good.location
        if not Path(repository).is_dir():
            repository = held.enter_context(tempfile.TemporaryDirectory(prefix="pgbenchctl-git-"))
            words = ("clone", "--bare", "--quiet", "--filter=tree:0", "--", good.location, ".")
            cloned, said = _git(repository, *words)
            if not cloned:
                raise InputError(f"cannot clone {good.location}: {said}")
        return _listed(repository, good, bad)
