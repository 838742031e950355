"""`pgbenchctl resume` follows a run or a bisection to its end, restarting it if it has stopped."""

from dataclasses import replace
from pathlib import Path

from pgbenchctl.cli import bisect, requests
from pgbenchctl.control import conclusion, runs
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.hosts import FollowOptions, LoginOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.results.bisections import STATE_FILE


def run(flags: dict[str, object]) -> int:
    follow_options, path = parse_flags(FollowOptions, flags), Path(str(flags["run"]))
    if (path / STATE_FILE).exists():
        return bisect.resume(path, flags)
    writer, options = requests.open_run(flags)
    if made_by := writer.manifest.command:
        raise InputError(f"{path} is from {made_by}, which cannot be resumed", "run it again")
    options = replace(options, fail_below=options.fail_below or writer.manifest.fail_below)
    if runs.is_over(writer):
        return conclusion.conclude(writer, options, {})
    return runs.resume(writer, parse_flags(LoginOptions, flags), options, follow_options)
