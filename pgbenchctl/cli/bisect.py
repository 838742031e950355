"""`pgbenchctl bisect` finds the commit that changed a test."""

import os
from dataclasses import replace
from pathlib import Path

from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.cli import requests
from pgbenchctl.control import bisection, dry_run
from pgbenchctl.control.messages import mention
from pgbenchctl.control.reports import store_and_print
from pgbenchctl.experiment.bisection import commits_between, on_commits
from pgbenchctl.experiment.servers import parse_server
from pgbenchctl.hosts.access import Access
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.hosts import FollowOptions, LoginOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.suite.queries import CORE, QuerySuite
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.report.diagnostics.bisection import render_json, render_text
from pgbenchctl.results.bisections import BisectionFiles, BisectionState
from pgbenchctl.wording import counted


def _request_of(flags: dict[str, object]) -> Request:
    """Return the request. A run's own file also says how to size and report a sweep."""
    request = requests.request_of(flags)
    if not request.file_is_stored:
        return request
    options = replace(request.options, base=None, within=None, precision=None, budget=None)
    return replace(request, options=options)


def _search(files: BisectionFiles, access: Access, flags: dict[str, object]) -> int:
    request = _request_of(files.state.flags)
    found = bisection.search(files, request, access, parse_flags(FollowOptions, flags))
    format_name = str(flags.get("format", request.options.format)).lower()
    store_and_print(files.path / "report", render_text(found), render_json(found), format_name)
    mention(f"Its sweeps: {files.path}")
    return 0


def resume(path: Path, flags: dict[str, object]) -> int:
    if flags.get("detach") or flags.get("format", "text") not in ("text", "json"):
        raise InputError("a bisection cannot be detached, and has only text and json")
    files = BisectionFiles(path)
    access = Access.of(parse_flags(LoginOptions, flags), files.state.access)
    try:
        # The relative paths among the stored flags start from there.
        os.chdir(files.state.directory)
    except OSError as error:
        raise InputError(f"cannot enter {error.filename}, where the bisection began") from None
    return _search(files, access, flags)


def run(flags: dict[str, object]) -> int:
    request = _request_of(flags)
    requests.refuse_sweep_options(request, "bisect", "arms")
    options = request.options
    if len(options.servers) != 2:
        raise InputError("bisect takes two commits", "write REPO@GOOD REPO@BAD")
    good, bad = (parse_server(request, text, "servers") for text in options.servers)
    commits = commits_between(good, bad)
    experiment = on_commits(request, good.location, [commits[0].hash, commits[-1].hash])
    is_own = isinstance(experiment.suite, QuerySuite) and experiment.suite.name != CORE
    if not (options.tests or options.script or is_own):
        hint = "add --tests NAME, --script FILE or --suite FILE"
        raise InputError("bisect needs the test that changed", hint)
    if experiment.most_rounds < FEWEST_ROUNDS:
        raise InputError(f"bisect needs {FEWEST_ROUNDS} rounds or more", "raise --rounds")
    access = requests.access_for(experiment, flags)
    count = len(commits) - 1
    mention(f"{counted(count, 'commit')}, so about {counted((count - 1).bit_length(), 'probe')}.")
    if flags.get("dry_run"):
        print(dry_run.describe(access, experiment))
        return 0
    state = BisectionState(
        directory=str(Path.cwd()),
        flags=requests.experiment_flags(flags),
        access=access.stored(),
        repository=good.location,
        commits=[[commit.hash, commit.subject, commit.merge] for commit in commits],
        rounds=experiment.most_rounds,
        seed=experiment.options.seed or 0,
    )
    return _search(BisectionFiles.create(experiment.out, state), access, flags)
