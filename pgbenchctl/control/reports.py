"""This module prints a report, or writes it to a file."""

import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.control.messages import announce, command, say, warn
from pgbenchctl.control.output import print_text, write_output
from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.report import render, render_workbook
from pgbenchctl.report.sections import gate
from pgbenchctl.results.experiment_files import read_experiment
from pgbenchctl.results.files import write_whole
from pgbenchctl.results.writer import RunWriter
from pgbenchctl.terminal import shows_colour
from pgbenchctl.wording import printable

_PAGE = "report.html"


def _render(
    report: Report, options: ReportOptions, run: Path | None, has_colour: bool = False
) -> str:
    experiment = read_experiment(run) if run else None
    return render(report, ENGINES[report.engine].report, options, experiment, has_colour)


def _show_warnings(report: Report, already_shown: Collection[str] = ()) -> None:
    messages = (warning.message for pool in report.pools() for warning in pool.warnings)
    announce(message for message in messages if message not in already_shown)


def _explain_the_gate(report: Report) -> None:
    if report.gate:
        say(gate.sentence(report.gate))
        for found in gate.lists(report.gate):
            for item in found.items:
                say(f"  {found.title.lower()}: {printable(item)}")


def print_report(
    report: Report,
    options: ReportOptions,
    run: Path | None = None,
    already_shown: Collection[str] = (),
) -> None:
    # Text and Markdown include the warnings and the gate, so those are not said again.
    is_for_people = options.format in ("text", "markdown")
    if not is_for_people:
        _show_warnings(report, already_shown)
    print_text(_render(report, options, run, shows_colour(sys.stdout)))
    # Where the report went into a file, the exit status still needs its reason.
    if not (is_for_people and sys.stdout.isatty()):
        _explain_the_gate(report)


def write_report(report: Report, options: ReportOptions, output: str, run: Path | None) -> None:
    # These formats have no place for warnings.
    if options.format in ("csv", "published"):
        _show_warnings(report)
    if options.format == "xlsx":
        experiment = read_experiment(run) if run else None
        content = render_workbook(report, ENGINES[report.engine].report, options, experiment)
    else:
        content = _render(report, options, run).encode()
    write_output(output, content)
    _explain_the_gate(report)


def store_report(writer: RunWriter, report: Report, options: ReportOptions) -> None:
    writer.write("report.txt", _render(report, replace(options, format="text"), writer.path))
    writer.write("report.json", _render(report, replace(options, format="json"), writer.path))


def store_and_print(stem: Path, text: str, json: str, format_name: str) -> None:
    """Keep both forms of what `explain`, `calibrate` or `bisect` found, and print one."""
    try:
        write_whole(stem.with_suffix(".txt"), text)
        write_whole(stem.with_suffix(".json"), json)
    finally:
        print_text(json if format_name == "json" else text)


def store_page(writer: RunWriter, report: Report, options: ReportOptions) -> Path | None:
    """Write the HTML page into the run directory. Return its path, or None if that failed."""
    path = writer.path / _PAGE
    try:
        writer.write(_PAGE, _render(report, replace(options, format="html"), writer.path))
    # Hours of measuring must still end in a report and an exit status.
    except Exception as error:
        warn(f"{path} was not written: {type(error).__name__}: {error}")
        say(f"  hint: {command('report', writer.path)} with -o FILE.html writes it elsewhere")
        # An earlier page would show fewer rounds.
        with suppress(OSError):
            path.unlink()
        return None
    return path
