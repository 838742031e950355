"""This module starts the arms as a round does, and looks closely at the plan's last test."""

import time
from collections import defaultdict
from contextlib import ExitStack, closing

from pgbenchctl.model.diagnostics.explain import (
    ArmFindings,
    ExplainedStatement,
    ExplainOutput,
    findings_file,
)
from pgbenchctl.model.plan import ExplainRequest, TestVariant
from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.bench import UNSIZED, Bench, Stage
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.driver import Measurement, Session
from pgbenchctl.runner.explain.perf import Recorder, frequency_for
from pgbenchctl.runner.lineup import Lineup

_FEWEST_REPEATS = 3
# This limit is for each arm and variant. Slow statements get fewer repeats than were asked for.
_MOST_SECONDS = 30
# Texts are cut, because a condition can list ten thousand values.
_LONGEST_TEXT = 300


def _shortened(node: ExplainOutput) -> ExplainOutput:
    """Return the plan with its long texts cut, and a name on each node."""
    texts = {key: value[:_LONGEST_TEXT] for key, value in node.items() if isinstance(value, str)}
    inputs = [_shortened(child) for child in node.get("Plans", [])]
    return {**node, **texts, "Name": query_plans.node_name(node), "Plans": inputs}


def _statement(
    label: str, variant: TestVariant, repeats: list[ExplainOutput]
) -> ExplainedStatement:
    text = repeats[0]["Query Text"]
    generic = sum(query_plans.summary(output, prepared=True).generic for output in repeats)
    for output in repeats:
        del output["Query Text"]
        output["Plan"] = _shortened(output["Plan"])
    width = variant.ranges.get(label)
    return ExplainedStatement(label, width, text, repeats, generic > len(repeats) / 2)


class _Inspection:
    """An _Inspection gathers the findings of the arms of one stage."""

    def __init__(self, stage: Stage, request: ExplainRequest) -> None:
        self._bench = stage.bench
        self._stage = stage
        self._quota = next(iter(stage.bench.quotas.values()), UNSIZED)
        self._request = request
        (self._clients,) = stage.bench.plan.options.clients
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
            for server in self._stage.ready_for(test).servers:
                recorder = Recorder(bench.workspace, server, frequency)
                recorders[server.arm.id] = held.enter_context(closing(recorder))
            measured = self._measure(test)
            for recorder in recorders.values():
                recorder.stop()
            for arm_id, measurement in measured.items():
                self._record_error(arm_id, measurement.invalid)
                if not measurement.invalid:
                    self.findings[arm_id].profile = recorders[arm_id].profile(measurement)

    def _explain(self, variant: TestVariant, session: Session, lineup: Lineup) -> None:
        """Repeat EXPLAIN ANALYZE of the variant's statements, with the arms taking turns."""
        outputs: dict[tuple[str, str], list[ExplainOutput]] = defaultdict(list)
        with ExitStack() as held:
            analyzers = lineup.on_each(
                lambda arm: session.analyzer(lineup.servers[arm], variant.test, self._quota, held)
            )
            deadline = time.monotonic() + _MOST_SECONDS * len(analyzers)
            for done in range(self._request.repeats):
                if done >= _FEWEST_REPEATS and time.monotonic() > deadline:
                    break
                for arm in lineup.next_order():
                    with lineup.guarding(arm):
                        for label, output in analyzers[arm]().items():
                            outputs[arm, label].append(output)
        for (arm, label), repeats in outputs.items():
            self.findings[arm].statements.append(_statement(label, variant, repeats))

    def run(self) -> None:
        bench, request = self._bench, self._request
        *earlier_steps, test = self._stage.tests
        bench.journal.show_step("starting the arms")
        for step in earlier_steps:
            self._measure(step)
        session = self._stage.ready_for(test)
        # A step makes the rows that its statements need, so it runs before they are explained.
        # Any other test may use rows up, so it runs after.
        runs_first = bench.strategy.cumulative
        if runs_first and request.perf:
            self._profile(test)
        elif runs_first:
            for arm_id, measurement in self._measure(test).items():
                self._record_error(arm_id, measurement.invalid)
        bench.journal.show_step("explaining")
        lineup = Lineup(session)
        for variant in request.variants:
            self._explain(variant, session, lineup)
        for arm_id, error in lineup.errors.items():
            self._record_error(arm_id, error)
        if request.perf and not runs_first:
            self._profile(test)


def explain(bench: Bench, request: ExplainRequest) -> None:
    for turn in bench.turns(1):
        bench.journal.begin_turn(turn.name)
        for stage in bench.stages(turn):
            inspection = _Inspection(stage, request)
            inspection.run()
            for arm in turn.arms:
                bench.journal.write(findings_file(arm.id), inspection.findings[arm.id])
