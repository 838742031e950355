"""Makes the sweeps that a bisection asks for, unless its directory has them."""

import glob
from dataclasses import replace
from typing import Any

from pgbenchctl.analysis.diagnostics.bisection import speeds
from pgbenchctl.analysis.diagnostics.bisection.model import Commit, Measured, Row
from pgbenchctl.analysis.model import TestRow
from pgbenchctl.control import conclusion, follow
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.follow import Following
from pgbenchctl.control.launch import see_through
from pgbenchctl.control.messages import say
from pgbenchctl.experiment import probes
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.results.bisections import STATE_FILE, BisectionFiles, Step
from pgbenchctl.results.files import damaged
from pgbenchctl.results.reader import finished_run, read_manifest
from pgbenchctl.results.writer import RunWriter
from pgbenchctl.wording import listed

# A commit is not to blame for these, though the message names it.
_OF_THE_HOST = ("No space left", "too little", "Killed", "is full")


def _test_of(row: TestRow) -> str:
    return row.group if row.statement else row.name


class Prober:
    def __init__(
        self, files: BisectionFiles, request: Request, ansible: Ansible, how: Following
    ) -> None:
        self.commits = [Commit(*each) for each in files.state.commits]
        self._files = files
        self._request = request
        self._ansible = ansible
        self._how = how
        self._done = 0
        ends = [self.commits[0].hash, self.commits[-1].hash]
        experiment = probes.on_commits(request, files.state.repository, ends)
        self._asked = probes.asked_tests(experiment)
        # By the name of a row, its test, where that is the same when it runs alone.
        self._alone: dict[str, str] = {}
        self.warnings: dict[str, RunWarning] = {}

    def clear_leftovers(self) -> None:
        """Of a command that was killed."""
        for path in self._files.sweeps:
            writer = RunWriter(path, read_manifest(path))
            if writer.is_on_a_host:
                fleet = Fleet(self._ansible, writer)
                follow.stop(fleet)
                fleet.fetch()
                follow.clear(fleet, fleet.hosts)

    def _sweep(self, hashes: list[str], rounds: int, row: Row | None) -> dict[str, Any]:
        state, names = self._files.state, [each[: probes.NAME_LENGTH] for each in hashes]
        # A seed of its own, or its rounds would repeat earlier ones' values and code layouts.
        changes: dict[str, Any] = {"rounds": rounds, "seed": state.seed + self._done}
        if row and row[0] in self._alone:
            changes |= {"tests": [glob.escape(self._alone[row[0]])], "clients": [row[1]]}
        request = replace(self._request, options=replace(self._request.options, **changes))
        experiment = probes.on_commits(request, state.repository, hashes)
        experiment = replace(experiment, out=self._files.next_sweep())
        say(f"Sweep {self._done + 1}: {listed(names)}, in {rounds} rounds.")
        try:
            writer = see_through(self._ansible, experiment, self._how)
        except SweepError as error:
            # The ends have been built and run before any probe.
            blamed = len(names) == 3 and names[1] in error.message
            if not blamed or any(each in error.message for each in _OF_THE_HOST):
                raise
            say(f"Skipping {names[1]}: {error.message}")
            return {"problem": error.message}
        conclusion.write_reports(writer, experiment.options, printed=False)
        return {"sweep": writer.path.name}

    def measure(self, places: list[int], rounds: int, row: Row | None) -> Measured:
        steps, hashes = self._files.state.steps, [self.commits[each].hash for each in places]
        if self._done == len(steps):
            self._files.add_step(Step(hashes, **self._sweep(hashes, rounds, row)))
        step = steps[self._done]
        self._done += 1
        if step.commits != hashes:
            raise damaged(self._files.path / STATE_FILE, "its steps are not those of this search")
        if step.problem:
            return Measured({}, step.problem)
        stored = finished_run(self._files.path / step.sweep)
        report = report_of_run(stored, stored.options)
        self.warnings = {each.code: each for each in speeds.warnings(report)} | self.warnings
        # Writes, and the steps of a sequence, depend on what ran before them.
        if stored.options["engine"] in ("native", "pgbench"):
            reads = {test.name for test in stored.tests if not test.writes}
            self._alone = {e.name: _test_of(e) for e in report.tests if _test_of(e) in reads}

        def wanted(each: TestRow) -> bool:
            if row:
                return (each.name, each.clients) == row
            return _test_of(each) in self._asked and not each.is_coarse

        return speeds.measured(report, wanted)
