"""Repeats EXPLAIN ANALYZE of each statement, with the arms taking turns."""

from __future__ import annotations

import random
import time
from contextlib import ExitStack

from pgbenchctl.runner.bench import Bench
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, AnalyzingDriver, Quota
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.plan import Json

_FEWEST_REPEATS = 3
# For each arm and variant. Slow statements get fewer repeats than were asked for.
_MOST_SECONDS = 30
# A condition can list ten thousand values.
_LONGEST_TEXT = 300


def _kept(node: Json) -> Json:
    short = {k: v[:_LONGEST_TEXT] if isinstance(v, str) else v for k, v in node.items()}
    inputs = [_kept(each) for each in node.get("Plans", [])]
    return {**short, "Name": query_plans.node_name(node), "Plans": inputs}


def _statement(label: str, width: int | None, plans: list[Json]) -> Json:
    repeats = [
        {**{k: v for k, v in each.items() if k != "Query Text"}, "Plan": _kept(each["Plan"])}
        for each in plans
    ]
    return {"label": label, "range": width, "sql": plans[0]["Query Text"], "repeats": repeats}


def _repeat(
    analyzers: dict[str, Analyzer], lineup: Lineup, repeats: int
) -> dict[str, dict[str, list[Json]]]:
    plans: dict[str, dict[str, list[Json]]] = {arm: {} for arm in analyzers}
    deadline = time.monotonic() + _MOST_SECONDS * len(analyzers)
    for done in range(repeats):
        if done >= _FEWEST_REPEATS and time.monotonic() > deadline:
            break
        for arm in lineup.next_order():
            with lineup.guarding(arm):
                for label, plan in analyzers[arm].next_event().items():
                    plans[arm].setdefault(label, []).append(plan)
    return plans


def analyze(
    bench: Bench, servers: list[Server], quota: Quota, wishes: Json, order: random.Random
) -> dict[str, Json]:
    driver, cached = bench.driver, not bench.schedule.io_bound
    if not isinstance(driver, AnalyzingDriver):
        raise RunError(f"{driver.client} cannot explain its statements")
    by_arm = {server.arm.id: server for server in servers}
    lineup = Lineup(list(by_arm), order)
    found: dict[str, Json] = {arm: {"statements": []} for arm in by_arm}
    for variant in wishes["variants"]:
        with ExitStack() as held:
            analyzers = {}
            for arm in lineup.live():
                with lineup.guarding(arm):
                    analyzers[arm] = driver.analyzer(by_arm[arm], variant["test"], quota, cached)
                    held.callback(analyzers[arm].close)
            for arm, by_label in _repeat(analyzers, lineup, wishes["repeats"]).items():
                ranges = variant["ranges"]
                found[arm]["statements"] += [
                    _statement(label, ranges.get(label), plans) for label, plans in by_label.items()
                ]
    for arm, error in lineup.errors.items():
        found[arm]["error"] = error
    return found
