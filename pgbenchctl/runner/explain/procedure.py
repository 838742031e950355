"""This module starts the arms as a round does, and looks closely at the plan's last test."""

import random
from collections import defaultdict
from contextlib import ExitStack, closing

from pgbenchctl.model.diagnostics.explain import ArmFindings, findings_file
from pgbenchctl.model.plan import ExplainRequest
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.bench import UNSIZED, Bench, Quotas, Stage
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.explain.perf import Recorder, frequency_for
from pgbenchctl.runner.explain.statements import explain_variant
from pgbenchctl.runner.lineup import Lineup


class _Inspection:
    """An _Inspection gathers the findings of the arms of one stage."""

    def __init__(self, bench: Bench, stage: Stage, quota: Quota, request: ExplainRequest) -> None:
        self._bench = bench
        self._stage = stage
        self._quota = quota
        self._request = request
        (self._clients,) = bench.plan.options.clients
        self.findings: dict[str, ArmFindings] = defaultdict(ArmFindings)

    def _measure(self, test: Test) -> dict[str, Measurement]:
        seed = self._bench.plan.stream("events", 1, test.name, self._clients)
        return self._stage.measure(test, self._clients, self._quota, seed)

    def _record_error(self, arm_id: str, error: str | None) -> None:
        self.findings[arm_id].error = self.findings[arm_id].error or error

    def _profile(self, test: Test) -> None:
        bench, quota = self._bench, self._quota
        seconds = quota.events * quota.seconds_per_event or self._request.seconds_in_the_run
        frequency = frequency_for(seconds * self._clients)
        bench.journal.show_step("profiling", seconds * len(bench.plan.arms))
        with ExitStack() as held:
            recorders = {}
            for server in self._stage.ready_for(test):
                recorder = Recorder(bench.workspace, server, frequency)
                recorders[server.arm.id] = held.enter_context(closing(recorder))
            measured = self._measure(test)
            for recorder in recorders.values():
                recorder.stop()
            for arm_id, measurement in measured.items():
                self._record_error(arm_id, measurement.invalid)
                if not measurement.invalid:
                    self.findings[arm_id].profile = recorders[arm_id].profile(measurement)

    def run(self, order: random.Random) -> None:
        bench, request = self._bench, self._request
        *earlier_steps, test = self._stage.tests
        bench.journal.show_step("starting the arms")
        for step in earlier_steps:
            self._measure(step)
        servers = {server.arm.id: server for server in self._stage.ready_for(test)}
        # A step makes the rows that its statements need, so it runs before they are explained.
        # Any other test may use rows up, so it runs after.
        runs_first = bench.strategy.cumulative
        if runs_first and request.perf:
            self._profile(test)
        elif runs_first:
            for arm_id, measurement in self._measure(test).items():
                self._record_error(arm_id, measurement.invalid)
        bench.journal.show_step("explaining")
        lineup = Lineup(list(servers), order)
        for variant in request.variants:
            found = explain_variant(bench, servers, lineup, variant, self._quota, request.repeats)
            for arm_id, statements in found.items():
                self.findings[arm_id].statements += statements
        for arm_id, error in lineup.errors.items():
            self._record_error(arm_id, error)
        if request.perf and not runs_first:
            self._profile(test)


def explain(bench: Bench, quotas: Quotas, request: ExplainRequest) -> None:
    order = bench.plan.random("drill")
    quota = next(iter(quotas.values()), UNSIZED)
    for turn in bench.turns(1, order):
        bench.journal.begin_turn(turn.name)
        for stage in bench.stages(turn, order):
            inspection = _Inspection(bench, stage, quota, request)
            inspection.run(order)
            for arm in stage.arms:
                bench.journal.write(findings_file(arm.id), inspection.findings[arm.id])
