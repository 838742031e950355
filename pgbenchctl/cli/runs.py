"""`pgbenchctl runs` lists the runs in a folder."""

from pgbenchctl.cli.folders import FolderCommand
from pgbenchctl.control.messages import announce, say
from pgbenchctl.report.folders.runs import render
from pgbenchctl.results.catalogue import runs_in


def run(flags: dict[str, object]) -> int:
    command = FolderCommand.of(flags)
    runs = runs_in(command.folder)
    announce(f"{listed.problem}." for listed in runs if listed.problem)
    if not runs:
        say(f"There is no run in {command.folder}.")
    command.deliver(render(runs, str(command.folder), command.format))
    return 0
