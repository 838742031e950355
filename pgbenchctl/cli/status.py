"""`pgbenchctl status` fetches what a run has measured so far, and says where it stands."""

import json
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.analysis.gate import UNCERTAIN, exit_status, with_gate
from pgbenchctl.cli import requests
from pgbenchctl.control import conclusion, follow, runs
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.messages import command, mention, say
from pgbenchctl.control.reports import print_report
from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.model.status import State
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.reader import read_run
from pgbenchctl.wording import duration


@dataclass(frozen=True)
class _Progress:
    """A _Progress says how far one host has come. Its fields are the keys of the JSON."""

    name: str
    state: State
    step: str
    rounds_done: int
    rounds: int
    remaining_seconds: float | None
    message: str | None

    def __str__(self) -> str:
        line = f"{self.name}: {self.state}, {self.rounds_done} of {self.rounds} rounds done"
        if self.step != self.state:
            line += f"; {self.step}"
        if self.remaining_seconds:
            line += f", about {duration(self.remaining_seconds)} left"
        return line


def _progress_of(host: HostFiles) -> _Progress:
    status = host.status
    return _Progress(
        name=host.name,
        state=status.state or State.RUNNING,
        step=follow.step_of(status),
        rounds_done=host.rounds_done,
        rounds=len(host.rounds),
        remaining_seconds=follow.remaining_seconds(status),
        message=status.message,
    )


def _print_report_so_far(path: Path, options: ReportOptions) -> int:
    stored = read_run(path)
    if not stored.samples:
        say("No round has finished.")
        return UNCERTAIN if options.fail_below else 0
    report = with_gate(report_of_run(stored, options), options.fail_below)
    print_report(report, options, path)
    return exit_status(report)


def run(flags: dict[str, object]) -> int:
    writer, options = requests.open_run(flags)
    with_report = flags.get("report") or options.fail_below
    if not with_report and options.format not in ("text", "json"):
        raise InputError(f"--format: a status has no {options.format}", "add --report")
    errors = runs.refresh(writer, parse_flags(LoginOptions, flags), options)

    hosts = [_progress_of(host) for host in writer.hosts]
    state = min((host.state for host in hosts), key=list(State).index)
    text, status = "\n".join(map(str, hosts)), 0
    if with_report:
        say(text)
        status = _print_report_so_far(writer.path, options)
    elif options.format == "json":
        content = {"run": writer.manifest.id, "state": state, "hosts": hosts}
        print(json.dumps(encode(content), indent=1))
    else:
        print(text, flush=True)
    failed = conclusion.show_failures(writer, errors)
    if failed or state is State.CANCELLED:
        say(f"{command('resume', writer.path)} goes on from there.")
    elif state is State.DONE and not with_report:
        mention(f"{command('report', writer.path)} prints the report.")
    return SweepError.exit_status if failed else status
