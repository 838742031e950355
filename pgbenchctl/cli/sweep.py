"""pgbenchctl sweep"""

import time
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.analysis.compare import compare
from pgbenchctl.analysis.gate import exit_status
from pgbenchctl.cli import INTERRUPTED
from pgbenchctl.cli.dry_run import describe
from pgbenchctl.cli.interrupts import deferred_interrupts
from pgbenchctl.cli.progress import Display, say
from pgbenchctl.cli.report import print_report
from pgbenchctl.errors import InputError, SweepError
from pgbenchctl.experiment import record
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.experiment.sources import gather
from pgbenchctl.hosts.ansible import CancelledError
from pgbenchctl.hosts.job import Job, preview, require_linux
from pgbenchctl.report import render
from pgbenchctl.results.reader import read_run
from pgbenchctl.results.writer import RunWriter, check_unused

_WATCH_SECONDS = 0.5


def _announce(messages: list[str]) -> None:
    for message in messages:
        say(f"notice: {message}")


def _watch(job: Job, display: Display, interrupted: Event) -> None:
    while not interrupted.is_set() and (status := job.progress()) is not None:
        remaining = status.get("remaining_seconds")
        if remaining is not None:
            remaining = max(1, remaining - (time.time() - status["updated"]))
        display.show(status.get("step", "starting the runner"), remaining)
        time.sleep(_WATCH_SECONDS)


def _measure(experiment: Experiment, writer: RunWriter, interrupted: Event) -> None:
    started = time.monotonic()
    job = Job(experiment, writer)
    with Display() as display:
        try:
            host = job.start(
                lambda task: display.show(task[0].lower() + task[1:]), interrupted.is_set
            )
        except (SweepError, CancelledError):
            with suppress(SweepError):
                job.collect()
            writer.discard()
            raise
        try:
            _announce(host["notices"])
            for name, content in record.stored_files(experiment, host).items():
                writer.write(name, content)
            _watch(job, display, interrupted)
        finally:
            display.show("stopping" if interrupted.is_set() else "collecting the results")
            job.collect()
    timings = {"ansible_seconds": job.ansible_seconds, "total_seconds": time.monotonic() - started}
    writer.update_manifest(timings=timings)


def _conclude(experiment: Experiment, writer: RunWriter, interrupted: bool) -> int:
    options = experiment.options
    stored = read_run(writer.path)
    state, hint = stored.status.get("state"), stored.status.get("hint")
    message = stored.status.get("message") or "the runner ended early; its log is under hosts/"
    if state == "refused":
        writer.discard()
        raise InputError(message, hint)
    status = 0
    if stored.samples:
        report = compare(stored, options.base, options.within, options.margin)
        writer.write("report.txt", render(report, "text"))
        writer.write("report.json", render(report, "json"))
        print_report(report, options.format, [each.message for each in stored.notices])
        failed = any(each.code == "test-failed" for each in report.warnings)
        status = SweepError.exit_status if failed else exit_status(report, options.fail_below)
    else:
        say("No round finished.")
    say(f"Run directory: {writer.path}")
    if state == "done":
        return status
    if interrupted:
        return INTERRUPTED
    raise SweepError(message, hint)


def run(flags: dict[str, Any]) -> int:
    file, dry_run = flags.pop("file", None), flags.pop("dry_run", False)
    experiment = resolve(gather(flags, Path(file) if file else None))
    options, arms = experiment.options, experiment.arms
    # Now, and not when the measuring is over.
    labels = {"build": [a.build_label for a in arms], "config": [a.config_label for a in arms]}
    choose_bases([arm.name for arm in arms], labels, options.base, options.within)
    require_linux()
    if experiment.out:
        check_unused(experiment.out)
    _announce([message for _, message in experiment.notices])

    with deferred_interrupts() as interrupted:
        try:
            if dry_run:
                host = preview(experiment, interrupted.is_set)
                _announce(host["notices"])
                print(describe(experiment, host))
                return 0
            writer = RunWriter(experiment.out, record.manifest(experiment))
            _measure(experiment, writer, interrupted)
        except CancelledError:
            say("Interrupted before anything was measured.")
            return INTERRUPTED
        return _conclude(experiment, writer, interrupted.is_set())
