"""pgbenchctl bisect"""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from pgbenchctl.analysis.diagnostics.bisection.search import Search
from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.cli import dry_run, requests
from pgbenchctl.control.follow import Following
from pgbenchctl.control.messages import say
from pgbenchctl.control.probes import Prober
from pgbenchctl.experiment import probes
from pgbenchctl.experiment.history import commits_between
from pgbenchctl.experiment.servers import parse_server
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.report.diagnostics.bisection import render_json, render_text
from pgbenchctl.results.bisections import BisectionFiles, BisectionState
from pgbenchctl.results.files import write_whole
from pgbenchctl.wording import counted

_NOT_FOR_BISECT = ("arms", "precision", "budget", "fail_below", "base", "within")


def _search(files: BisectionFiles, access: Access, how: Following, format_name: str | None) -> int:
    request = requests.request_of(files.state.flags)
    try:
        with Ansible(access) as ansible:
            prober = Prober(files, request, ansible, how)
            prober.clear_leftovers()
            fixed = bool(request.options.rounds)
            found = Search(prober.commits, prober.measure, files.state.rounds, fixed).run()
    except (SweepError, KeyboardInterrupt):
        files.discard_if_empty()
        if files.path.exists():
            say(f"`pgbenchctl resume {shlex.quote(str(files.path))}` goes on from there.")
        raise
    found.warnings = list(prober.warnings.values())
    rendered = {"text": render_text(found), "json": render_json(found)}
    write_whole(files.path / "report.txt", rendered["text"])
    write_whole(files.path / "report.json", rendered["json"])
    print(rendered[format_name or request.options.format], end="")
    sys.stdout.flush()
    say(f"Its sweeps: {files.path}")
    return 0


def resume(flags: dict[str, Any]) -> int:
    how = Following.from_flags(flags)
    if how.detach or flags.get("format", "text") not in ("text", "json"):
        raise InputError("a bisection cannot be detached, and has only text and json")
    files = BisectionFiles(Path(flags["run"]))
    access = Access.from_flags(flags, files.state.access)
    try:
        # Where the paths among its flags begin.
        os.chdir(files.state.directory)
    except OSError as error:
        raise InputError(f"cannot enter {error.filename}, where the bisection began") from None
    return _search(files, access, how, flags.get("format"))


def run(flags: dict[str, Any]) -> int:
    how = Following.from_flags(flags)
    request = requests.request_of(flags)
    requests.refuse(request, "bisect", _NOT_FOR_BISECT)
    options = request.options
    if len(options.servers) != 2:
        raise InputError("bisect takes two commits", "write REPO@GOOD REPO@BAD")
    if not (options.tests or options.script):
        raise InputError("bisect needs the test that changed", "add --tests NAME, or --script FILE")
    good, bad = (parse_server(request, each, "servers") for each in options.servers)
    commits = commits_between(good, bad)
    experiment = probes.on_commits(request, good.location, [commits[0][0], commits[-1][0]])
    if experiment.most_rounds < FEWEST_ROUNDS:
        raise InputError(f"bisect needs {FEWEST_ROUNDS} rounds or more", "raise --rounds")
    access = requests.access_for(experiment, flags)
    count = len(commits) - 1
    say(f"{counted(count, 'commit')}, so about {counted((count - 1).bit_length(), 'probe')}.")
    if flags.get("dry_run"):
        return dry_run.show(access, experiment)
    state = {
        "directory": str(Path.cwd()),
        "flags": requests.of_the_experiment(flags),
        "access": access.stored(),
        "repository": good.location,
        "commits": commits,
        "rounds": experiment.most_rounds,
        "seed": experiment.options.seed,
    }
    return _search(
        BisectionFiles.create(experiment.out, BisectionState(**state)), access, how, None
    )
