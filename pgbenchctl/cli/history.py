"""`pgbenchctl history` lines up a folder's runs, and finds where their ratios stepped."""

from pgbenchctl.cli.folders import FolderCommand
from pgbenchctl.control.history import history_of
from pgbenchctl.control.messages import announce
from pgbenchctl.report.folders.history import render


def run(flags: dict[str, object]) -> int:
    command = FolderCommand.of(flags)
    history = history_of(command.folder)
    # This format has no place for them.
    if command.format == "csv":
        announce(warning.message for warning in history.warnings)
    command.deliver(render(history, command.format))
    return 0
