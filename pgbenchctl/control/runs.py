"""Takes up a run directory that a sweep has begun."""

import math
import shlex
import time
from pathlib import Path
from typing import Any

from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.control.messages import say
from pgbenchctl.control.reports import report_options
from pgbenchctl.experiment.validation import refuse_file_format
from pgbenchctl.hosts.access import Access
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ReportOptions
from pgbenchctl.results.reader import read_manifest, read_run
from pgbenchctl.results.writer import RunWriter


def command(verb: str, writer: RunWriter) -> str:
    return f"`pgbenchctl {verb} {shlex.quote(str(writer.path))}`"


def check_base(arms: list[dict[str, Any]], options: ReportOptions) -> None:
    """Now, and not when the measuring is over. `arms` are those of run.json."""
    builds = [arm.get("build_name", "prebuilt") for arm in arms]
    labels = {"build": builds, "config": [arm["config"] for arm in arms]}
    choose_bases([arm["name"] for arm in arms], labels, options.base, options.within)


def open_run(flags: dict[str, Any]) -> tuple[RunWriter, ReportOptions]:
    path = Path(flags["run"])
    # Whole, so that damage is found before any host is touched.
    options = report_options(flags, read_run(path).options)
    refuse_file_format(options)
    writer = RunWriter(path, read_manifest(path))
    check_base(writer.manifest["arms"], options)
    return writer, options


def is_over(writer: RunWriter) -> bool:
    """Done, and gone from every host."""
    return bool(writer.hosts) and writer.is_done and not writer.is_on_a_host


def access_to(writer: RunWriter, flags: dict[str, Any]) -> Access:
    if "access" not in writer.manifest:
        raise InputError(
            f"{writer.path} is from a release whose runs could not be taken up again",
            f"{command('report', writer)} reports it, and its experiment.yml repeats it",
        )
    stored = writer.manifest["access"]
    if flags.get("limit"):
        raise InputError("--limit: the run's hosts were chosen by its sweep", "leave it out")
    return Access.from_flags(flags, stored)


def require_hosts(writer: RunWriter, *, claimed: bool) -> None:
    if writer.hosts:
        return
    if claimed:
        raise InputError(f"{writer.path} never started to measure", "remove it, and sweep again")
    raise InputError(f"{writer.path} is still being prepared", "Ctrl-C stops its sweep")


def await_claim(writer: RunWriter, seconds: float = math.inf) -> None:
    deadline = time.monotonic() + seconds
    if not writer.claim():
        say("Waiting for the other pgbenchctl that follows this run.")
    while not writer.claim() and time.monotonic() < deadline:
        time.sleep(0.2)
