"""pgbenchctl report"""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pgbenchctl.analysis.compare import compare
from pgbenchctl.analysis.gate import exit_status
from pgbenchctl.analysis.model import Report
from pgbenchctl.cli.progress import say
from pgbenchctl.errors import InputError
from pgbenchctl.experiment.options import parse_report_options
from pgbenchctl.report import render
from pgbenchctl.results.reader import read_run


def print_report(report: Report, format_name: str, already_said: Collection[str] = ()) -> None:
    # On a terminal, a report that has the warnings as notes would show them twice.
    if format_name in ("json", "csv") or not sys.stdout.isatty():
        for warning in report.warnings:
            if warning.message not in already_said:
                say(f"warning: {warning.message}")
    sys.stdout.write(render(report, format_name))
    sys.stdout.flush()


def run(flags: dict[str, Any]) -> int:
    path, output = Path(flags.pop("run")), flags.pop("output", None)
    options = parse_report_options(flags)
    stored = read_run(path)
    if not stored.samples:
        raise InputError(f"{path} has no finished round", stored.status.get("message"))
    # The sweep's own choices stand, unless they are given again.
    chosen = stored.options | options.model_dump(include=set(flags))
    report = compare(stored, chosen["base"], chosen["within"], chosen["margin"])
    if output:
        try:
            Path(output).write_text(render(report, options.format), encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror}") from None
    else:
        print_report(report, options.format)
    return exit_status(report, options.fail_below)
