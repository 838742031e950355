"""This module runs a bisection. It makes each sweep that the search asks for, or reuses it."""

import glob
from dataclasses import replace

from pgbenchctl.analysis.diagnostics.bisection.model import Bisection, RowKey, SweepSpeeds
from pgbenchctl.analysis.diagnostics.bisection.search import Search
from pgbenchctl.analysis.diagnostics.bisection.speeds import relevant_warnings, sweep_speeds
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.control import follow
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.conclusion import HostFailure, write_reports
from pgbenchctl.control.launch import run_to_the_end
from pgbenchctl.control.messages import command, mention, say
from pgbenchctl.experiment.bisection import NAME_LENGTH, asked_tests, on_commits
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.events import BuildError
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.results.bisections import STATE_FILE, BisectionFiles, Step
from pgbenchctl.results.files import damaged
from pgbenchctl.results.reader import finished_run, read_manifest
from pgbenchctl.results.writer import RunWriter
from pgbenchctl.wording import listed


def is_to_blame(arm: str, error: SweepError) -> bool:
    """Return whether a sweep failed through the commit that this arm is named after."""
    if isinstance(error, HostFailure):
        return error.status.failed_arm == arm and not error.status.host_at_fault
    # The pg_build role has no field for the build that failed, but it quotes the commit's hash.
    return isinstance(error, BuildError) and arm in error.message


class _Prober:
    def __init__(
        self, files: BisectionFiles, request: Request, ansible: Ansible, options: FollowOptions
    ) -> None:
        self.commits = files.commits
        self.warnings: dict[WarningCode, RunWarning] = {}
        self._files = files
        self._request = request
        self._ansible = ansible
        self._follow_options = options
        self._steps_done = 0
        ends = [self.commits[0].hash, self.commits[-1].hash]
        self._experiment = on_commits(request, files.state.repository, ends)
        # By the name of a row, this is its test, if that measures the same when it runs alone.
        self._independent_tests: dict[str, str] = {}

    def _sweep(self, hashes: list[str], rounds: int, row: RowKey | None) -> Step:
        state, names = self._files.state, [commit[:NAME_LENGTH] for commit in hashes]
        # With the same seed, a sweep would repeat the earlier ones' values and code layouts.
        options = replace(self._request.options, rounds=rounds, seed=state.seed + self._steps_done)
        # With the same data, the base's load comes from the cache.
        if options.data_seed is None:
            options = replace(options, data_seed=self._request.options.seed or 0)
        if row and (test := self._independent_tests.get(row[0])):
            options = replace(options, tests=[glob.escape(test)], clients=[row[1] or 1])
        experiment = on_commits(replace(self._request, options=options), state.repository, hashes)
        experiment = replace(experiment, out=self._files.next_sweep())
        mention(f"Sweep {self._steps_done + 1}: {listed(names)}, in {rounds} rounds.")
        try:
            writer = run_to_the_end(self._ansible, experiment, self._follow_options)
        except SweepError as error:
            # Only a probe can be skipped. It runs between the two ends, which have run before.
            if len(names) != 3 or not is_to_blame(names[1], error):
                raise
            say(f"Skipping {names[1]}: {error.message}")
            return Step(hashes, problem=error.message)
        write_reports(writer, experiment.options, printed=False)
        return Step(hashes, sweep=writer.path.name)

    def measure(self, places: list[int], rounds: int, row: RowKey | None) -> SweepSpeeds:
        """Return the speeds of the commits at these places, for one row or all that were asked."""
        steps, hashes = self._files.state.steps, [self.commits[place].hash for place in places]
        if self._steps_done == len(steps):
            self._files.add_step(self._sweep(hashes, rounds, row))
        step = steps[self._steps_done]
        self._steps_done += 1
        if step.commits != hashes:
            raise damaged(self._files.path / STATE_FILE, "its steps are not those of this search")
        if step.sweep is None:
            return SweepSpeeds({}, step.problem)

        run = finished_run(self._files.path / step.sweep)
        report = report_of_run(run, run.options)
        found = {warning.code: warning for warning in relevant_warnings(report)}
        self.warnings = found | self.warnings
        # Writes, and the steps of a sequence, depend on what ran before them.
        if not self._experiment.spec.runs_in_sequence:
            reads = {test.name for test in run.tests if not test.writes}
            tests = {test_row.name: test_row.test_name for test_row in report.tests}
            self._independent_tests = {name: test for name, test in tests.items() if test in reads}
        asked = asked_tests(self._experiment)

        def is_wanted(test_row: TestRow) -> bool:
            if row:
                return (test_row.name, test_row.clients) == row
            return test_row.test_name in asked and not test_row.is_coarse

        return sweep_speeds(report, is_wanted)


def search(
    files: BisectionFiles, request: Request, access: Access, options: FollowOptions
) -> Bisection:
    """Search from the start. The steps that the directory holds are replayed, not measured."""
    try:
        with Ansible(access) as ansible:
            prober = _Prober(files, request, ansible, options)
            # A command that was killed may have left a sweep running.
            for path in files.sweeps:
                writer = RunWriter(path, read_manifest(path))
                if writer.is_on_a_host:
                    follow.abort(Fleet(ansible, writer))
            fixed_rounds = bool(request.options.rounds)
            found = Search(prober.commits, prober.measure, files.state.rounds, fixed_rounds).run()
    except (SweepError, KeyboardInterrupt):
        files.discard_if_empty()
        if files.path.exists():
            say(f"{command('resume', files.path)} goes on from there.")
        raise
    found.warnings = list(prober.warnings.values())
    return found
