"""The last words on a run: its report, why it is not done, and what to do next."""

from pgbenchctl.analysis.gate import exit_status
from pgbenchctl.cli import INTERRUPTED
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.interrupts import Interrupts
from pgbenchctl.control.messages import say, show_error
from pgbenchctl.control.reports import print_report, store_page, store_report
from pgbenchctl.control.runs import command
from pgbenchctl.hosts.failures import on_host
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.results.reader import read_run
from pgbenchctl.results.writer import RunWriter


def leave(writer: RunWriter, interrupts: Interrupts, known: dict[str, SweepError]) -> int:
    errors = failures_of(writer, known)
    for error in errors:
        show_error(error)
    say(f"The run goes on. See {command('status', writer)}; resume and cancel take it too.")
    if interrupts.leave:
        return INTERRUPTED
    print(writer.path)
    return SweepError.exit_status if errors else 0


def failures_of(writer: RunWriter, known: dict[str, SweepError]) -> list[SweepError]:
    """Why each host is not done. `known` has what the controller met on the way."""
    found = []
    for host in writer.hosts:
        status = host.status
        if status.get("state") in ("done", "cancelled", "running", "waiting", None):
            continue
        kind = InputError if status["state"] == "refused" else SweepError
        error = kind(status["message"], status.get("hint"))
        if met := known.get(host.name):
            error = SweepError(met.message, met.hint)
        own_hosts = writer.manifest.get("access", {}).get("options", {}).get("inventory")
        found.append(on_host(host.name, error) if own_hosts else error)
    return found


def write_reports(writer: RunWriter, options: ReportOptions, *, printed: bool) -> int | None:
    """The exit status that the report calls for; nothing if there is no report."""
    stored = read_run(writer.path)
    if not stored.samples:
        return None
    report = report_of_run(stored, options)
    store_report(writer, report, options)
    if printed:
        print_report(report, options, already_shown=[each.message for each in stored.warnings])
    if (page := store_page(writer, report)) and printed:
        say(f"Report with charts: {page}")
    failed = any(each.code == "test-failed" for pool in report.pools() for each in pool.warnings)
    return SweepError.exit_status if failed else exit_status(report, options.fail_below)


def conclude(writer: RunWriter, options: ReportOptions, known: dict[str, SweepError]) -> int:
    status = write_reports(writer, options, printed=True)
    if status is None:
        say("No round finished.")
    say(f"Run directory: {writer.path}")
    if writer.is_done:
        return status or 0
    errors = failures_of(writer, known)
    for error in errors:
        show_error(error)
    say(f"{command('resume', writer)} goes on from there.")
    return SweepError.exit_status if errors else INTERRUPTED
