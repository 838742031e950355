"""`pgbenchctl report` prints the report of a run again, or writes it to a file."""

from pathlib import Path

from pgbenchctl.analysis.gate import exit_status, with_gate
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.cli import requests
from pgbenchctl.control import reports
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.importers.overwriting import check_output
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.results.reader import finished_run

_FORMAT_BY_SUFFIX = {".html": "html", ".htm": "html", ".xlsx": "xlsx"}


def output_options(flags: dict[str, object]) -> ReportOptions:
    """Check the report's flags. If --format is missing, set it from the suffix of --output."""
    output = str(flags.get("output", ""))
    if format_name := _FORMAT_BY_SUFFIX.get(Path(output).suffix.lower()):
        flags.setdefault("format", format_name)
    options = parse_flags(ReportOptions, flags)
    if options.format == "xlsx" and not output:
        raise InputError("--format xlsx: a workbook cannot be printed", "add -o FILE.xlsx")
    return options


def deliver(report: Report, options: ReportOptions, output: object, run: Path | None) -> int:
    """Print the report, or write it to the output file. Return the command's exit status."""
    report = with_gate(report, options.fail_below)
    if output:
        reports.write_report(report, options, str(output), run)
    else:
        reports.print_report(report, options, run)
    return exit_status(report)


def run(flags: dict[str, object]) -> int:
    format_name, output = output_options(flags).format, flags.get("output")
    path = Path(str(flags["run"]))
    if output:
        check_output(Path(str(output)), [path], format_name)
    stored = finished_run(path)
    options = requests.report_options(flags, stored.options)
    return deliver(report_of_run(stored, options), options, output, path)
