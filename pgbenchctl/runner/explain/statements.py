"""This module repeats EXPLAIN ANALYZE of each statement, with the arms taking turns."""

import time
from contextlib import ExitStack

from pgbenchctl.model.diagnostics.explain import ExplainedStatement, ExplainOutput
from pgbenchctl.model.plan import TestVariant
from pgbenchctl.model.schedule import Quota
from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer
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


def _repeat(
    analyzers: dict[str, Analyzer], lineup: Lineup, repeats: int, ranges: dict[str, int]
) -> dict[str, list[ExplainedStatement]]:
    found: dict[str, dict[str, ExplainedStatement]] = {arm: {} for arm in analyzers}
    deadline = time.monotonic() + _MOST_SECONDS * len(analyzers)
    for done in range(repeats):
        if done >= _FEWEST_REPEATS and time.monotonic() > deadline:
            break
        for arm in lineup.next_order():
            with lineup.guarding(arm):
                for label, output in analyzers[arm].next_event().items():
                    text = output.pop("Query Text")
                    if label not in found[arm]:
                        found[arm][label] = ExplainedStatement(label, ranges.get(label), text, [])
                    found[arm][label].repeats.append(output | {"Plan": _shortened(output["Plan"])})
    return {arm: list(by_label.values()) for arm, by_label in found.items()}


def explain_variant(
    bench: Bench,
    servers: dict[str, Server],
    lineup: Lineup,
    variant: TestVariant,
    quota: Quota,
    repeats: int,
) -> dict[str, list[ExplainedStatement]]:
    """Return the variant's statements by arm id. An arm that fails drops out of the lineup."""
    cached = not bench.schedules.io_bound
    with ExitStack() as held:
        analyzers = {}
        for arm in lineup.live():
            with lineup.guarding(arm):
                analyzers[arm] = bench.driver.analyzer(servers[arm], variant.test, quota, cached)
                held.callback(analyzers[arm].close)
        return _repeat(analyzers, lineup, repeats, variant.ranges)
