"""`pgbenchctl cancel` stops a run, and reports what it has finished."""

from pgbenchctl.cli import requests
from pgbenchctl.control import runs
from pgbenchctl.control.messages import command, say, show_error
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.parsing.validation import parse_flags


def run(flags: dict[str, object]) -> int:
    writer, options = requests.open_run(flags)
    if runs.is_over(writer):
        say("The run has finished, so there is nothing to cancel.")
        return 0
    errors = runs.cancel(writer, parse_flags(LoginOptions, flags), options)
    for error in errors.values():
        show_error(error)
    if errors:
        say(f"The run may still be going on {', '.join(errors)}. Cancel it again later.")
        return SweepError.exit_status
    # The runs of `explain` and `calibrate` cannot be resumed.
    resuming = f" {command('resume', writer.path)} would go on from there."
    say("Stopped." if writer.manifest.command else f"Stopped.{resuming}")
    return 0
