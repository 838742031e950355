"""pgbenchctl report"""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pgbenchctl.analysis.gate import exit_status
from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.pools import report_on
from pgbenchctl.control.messages import say
from pgbenchctl.experiment.options import ReportOptions, parse_report_options
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.run import Run
from pgbenchctl.report import render, render_workbook
from pgbenchctl.results.experiment_files import StoredExperiment, read_experiment
from pgbenchctl.results.reader import finished_run

_BY_ENDING = {".html": "html", ".htm": "html", ".xlsx": "xlsx"}


def _warn(report: Report, already_said: Collection[str] = ()) -> None:
    messages = (each.message for pool in report.pools() for each in pool.warnings)
    for message in dict.fromkeys(messages):
        if message not in already_said:
            say(f"warning: {message}")


def print_report(
    report: Report,
    options: ReportOptions,
    already_said: Collection[str] = (),
    experiment: StoredExperiment | None = None,
) -> None:
    # On a terminal, a report that has the warnings as notes would show them twice.
    if options.format not in ("text", "markdown") or not sys.stdout.isatty():
        _warn(report, already_said)
    sys.stdout.write(render(report, options.format, options.hardware, experiment))
    sys.stdout.flush()


def report_options(flags: dict[str, Any], stored: dict[str, Any]) -> ReportOptions:
    """The sweep's own choices stand, unless they are given again."""
    given = {key: value for key, value in flags.items() if key in ReportOptions.model_fields}
    earlier = {key: stored[key] for key in ("base", "within", "margin") if key not in given}
    return parse_report_options(given).model_copy(update=earlier)


def settle_format(flags: dict[str, Any]) -> dict[str, Any]:
    """Without --format, the name of the file can choose a page or a workbook."""
    ending = Path(flags.get("output") or "").suffix.lower()
    if ending in _BY_ENDING:
        flags = {"format": _BY_ENDING[ending], **flags}
    given = {key: value for key, value in flags.items() if key in ReportOptions.model_fields}
    if parse_report_options(given).format == "xlsx" and not flags.get("output"):
        raise InputError("--format xlsx: a workbook cannot be printed", "add -o FILE.xlsx")
    return flags


def deliver(
    report: Report, options: ReportOptions, output: str | None, directory: Path | None = None
) -> int:
    """Prints it or writes it, and returns the exit status that it calls for."""
    experiment = read_experiment(directory) if directory and options.format == "html" else None
    if output:
        # These formats have no place for warnings.
        if options.format in ("csv", "published"):
            _warn(report)
        try:
            if options.format == "xlsx":
                Path(output).write_bytes(render_workbook(report))
            else:
                text = render(report, options.format, options.hardware, experiment)
                Path(output).write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror}") from None
    else:
        print_report(report, options, experiment=experiment)
    return exit_status(report, options.fail_below)


def report_of_run(stored: Run, directory: Path, flags: dict[str, Any]) -> int:
    options = report_options(flags, stored.options)
    report = report_on(stored, options.base, options.within, options.margin)
    return deliver(report, options, flags.get("output"), directory)


def run(flags: dict[str, Any]) -> int:
    flags = settle_format(flags)
    directory = Path(flags["run"])
    return report_of_run(finished_run(directory), directory, flags)
