"""This module ends a command on a run: with its report, why it is not done, and what to do next."""

from pgbenchctl.analysis.gate import exit_status, with_gate
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.interrupts import INTERRUPTED, Interrupts
from pgbenchctl.control.messages import command, mention, say, show_error
from pgbenchctl.control.reports import print_report, store_page, store_report
from pgbenchctl.hosts.fleet import HostErrors
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.model.status import State, Status
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.results.reader import read_run
from pgbenchctl.results.writer import RunWriter


class HostFailure(SweepError):
    """A host's runner failed, refused its plan, or is out of reach."""

    def __init__(self, message: str, hint: str | None, status: Status) -> None:
        super().__init__(message, hint)
        self.status = status


def failures_of(writer: RunWriter, errors: HostErrors) -> list[HostFailure]:
    """Return the hosts' failures. An error that the controller met explains one best."""
    access = writer.manifest.access
    failures = []
    for host in writer.hosts:
        status = host.status
        if status.state not in (State.FAILED, State.REFUSED, State.UNREACHABLE):
            continue
        cause = errors.get(host.name) or status
        prefix = f"{host.name}: " if access and access.options.get("inventory") else ""
        failures.append(HostFailure(f"{prefix}{cause.message}", cause.hint, status))
    return failures


def show_failures(writer: RunWriter, errors: HostErrors) -> bool:
    """Show the hosts' failures, and return whether there are any."""
    failures = failures_of(writer, errors)
    for failure in failures:
        show_error(failure)
    return bool(failures)


def write_reports(writer: RunWriter, options: ReportOptions, *, printed: bool) -> int:
    """Write the reports of the finished rounds, and return the exit status that they call for."""
    run = read_run(writer.path)
    if not run.samples:
        if printed:
            say("No round finished.")
        return 0
    report = with_gate(report_of_run(run, options), options.fail_below)
    try:
        store_report(writer, report, options)
    finally:
        # A full disk must not keep the answer from the user.
        if printed:
            shown = [warning.message for warning in run.warnings]
            print_report(report, options, writer.path, already_shown=shown)
    if (page := store_page(writer, report, options)) and printed:
        mention(f"Report with charts: {page}")
    carried = {warning for earlier in report.earlier or () for warning in earlier.warnings}
    codes = {own.code for pool in report.pools() for own in pool.warnings if own not in carried}
    if codes & {WarningCode.TEST_FAILED, WarningCode.RESULTS_DIFFER}:
        return SweepError.exit_status
    return exit_status(report)


def leave(writer: RunWriter, interrupts: Interrupts, errors: HostErrors) -> int:
    """End a command whose run goes on, and return its exit status."""
    failed = show_failures(writer, errors)
    mention(
        f"The run goes on. See {command('status', writer.path)}; resume and cancel take it too."
    )
    if interrupts.leave:
        return INTERRUPTED
    print(writer.path)
    return SweepError.exit_status if failed else 0


def _would_fail_again(status: Status) -> bool:
    """Tell if a setup or a script ended the run before its rounds. A resume has the same files."""
    is_explained = bool(status.failed_arm or status.hint) and not status.host_at_fault
    return status.state is State.FAILED and not status.rounds_done and is_explained


def conclude(writer: RunWriter, options: ReportOptions, errors: HostErrors) -> int:
    """End a command whose run has stopped, and return its exit status."""
    status = write_reports(writer, options, printed=True)
    mention(f"Run directory: {writer.path}")
    if writer.is_done:
        return status
    failed = show_failures(writer, errors)
    if not all(_would_fail_again(host.status) for host in writer.hosts):
        say(f"{command('resume', writer.path)} goes on from there.")
    return SweepError.exit_status if failed else INTERRUPTED
