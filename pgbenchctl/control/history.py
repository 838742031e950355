"""This module reads the runs of a folder, and makes their history."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from pgbenchctl.analysis.history.model import History, Series
from pgbenchctl.analysis.history.series import Entry, entries_of, series_of
from pgbenchctl.analysis.history.steps import add_steps
from pgbenchctl.control.comparisons import report_of_own_arms
from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.experiment.bisect_command import BisectCommands
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.report.titles import workload_title
from pgbenchctl.results.catalogue import runs_in
from pgbenchctl.results.reader import finished_run, read_manifest
from pgbenchctl.wording import listed


def _entries(run: Run, path: str, problems: list[str]) -> list[Entry]:
    report = report_of_own_arms(run, run.options)
    if hosts := [host for pool in report.other_pools for host in pool.measuring_hosts()]:
        problems.append(f"{listed(hosts)} in {path}, as only the first kind of host counts")
    title = workload_title(report, ENGINES[report.engine].report)
    return list(entries_of(run, report, path, title))


def _runs(folder: Path, problems: list[str]) -> Iterator[tuple[Run, str]]:
    """Yield each run once, with its path. A copy in a run that extends it stands in for it."""
    found, seen = runs_in(folder), set()
    problems += [run.problem for run in found if run.problem]
    for path in (run.path for run in found if run.is_sweep):
        try:
            run = finished_run(Path(path))
        except InputError as error:
            problems.append(error.message)
            continue
        # The runs come oldest first, so a copy is taken only if its original is not there.
        for own in (*run.earlier, run):
            if (key := (own.id, own.created)) not in seen:
                seen.add(key)
                yield own, path


def _add_commands(series: Series) -> None:
    for (before, at), steps in itertools.groupby(series.steps, lambda step: (step.before, step.at)):
        old, new = series.points[before], series.points[at]
        access = read_manifest(Path(new.path)).access
        inventories = access.options.get("inventory", []) if access else []
        commands = BisectCommands(Path(new.path), old.facts, new.facts, inventories)
        for step in steps:
            if test := series.line_of(step).test:
                step.bisect = commands.for_test(test, step.clients)


def history_of(folder: Path) -> History:
    problems: list[str] = []
    runs = _runs(folder, problems)
    entries = [entry for run, path in runs for entry in _entries(run, path, problems)]
    if not entries:
        raise InputError(
            "\n".join([f"{folder} has no run that compared two arms", *problems[:5]]),
            "give a folder of run directories; `pgbenchctl runs DIR` lists them",
        )
    all_series = series_of(entries)
    for series in all_series:
        add_steps(series)
        _add_commands(series)
    warnings = [RunWarning(WarningCode.RUN_LEFT_OUT, f"Left out: {text}.") for text in problems]
    return History(str(folder), all_series, warnings)
