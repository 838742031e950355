"""This module plans the pass that finds the reach, and narrows an experiment by its result."""

import glob
import hashlib
import json
import random
from dataclasses import replace

from pgbenchctl import __version__
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.model.codec import encode
from pgbenchctl.model.manifest import StoredInput
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import AnySuite, Plan
from pgbenchctl.model.reach import Reach, ReachPair, ReachRequest
from pgbenchctl.model.suite.base import SequenceSuite, Test

_CONTROLS = 3
# An instrumented server is several times slower, and should still get through some rare paths.
_STRETCH = 6


def _suite_with(experiment: Experiment, options: SweepOptions) -> AnySuite:
    """Build a sequence anew, since its steps depend on each other and on the sizes."""
    return experiment.spec.resolve_suite(Request({}, options, frozenset(), None)).suite


def _suite_to_trace(experiment: Experiment) -> AnySuite:
    """Return the suite itself, or a small copy of a sequence, which may take hours."""
    if not isinstance(experiment.suite, SequenceSuite):
        return experiment.suite
    options = experiment.options
    small = experiment.spec.profiles(options.suite)["smoke"]
    sizes = replace(
        options,
        profile="smoke",
        rows=min(options.rows or 0, small.rows * max(options.clients)),
        churn_rows=small.churn_rows,
        seconds=small.seconds,
        write_seconds=small.write_seconds,
        transactions=None,
    )
    return _suite_with(experiment, sizes)


def _pair(experiment: Experiment, plan: Plan, arm: Arm, base: Arm) -> ReachPair | Reach | None:
    """Return what to trace for an arm and its base, or else what is known without a pass."""
    ours, theirs = (plan.arms[experiment.arms.index(own)] for own in (arm, base))
    new, old = ours.compiled, theirs.compiled
    if arm.binary != base.binary and not old:
        return Reach(arm.name, base.name, unknown="its base was not compiled here")
    if new and old and new.key != old.key and not (new.instrumented and old.instrumented):
        if new.source.tree == old.source.tree and new.patches == old.patches:
            return None
        return Reach(arm.name, base.name, unknown="they are of different major versions")
    if arm.extension == base.extension and new and old and new.key == old.key:
        return Reach(arm.name, base.name)
    if base.extension and not arm.extension:
        return Reach(arm.name, base.name, unknown="only the base has the extension")
    if any(
        own.installed_extension and not own.installed_extension.instrumented
        for own in (ours, theirs)
    ):
        return Reach(arm.name, base.name, unknown="an instrumented build failed")
    return ReachPair(arm.name, base.name, theirs.instrumented)


def reach_plan(
    experiment: Experiment, plan: Plan, inputs: dict[str, StoredInput]
) -> tuple[Plan | None, list[Reach]]:
    """Return the plan of the pass, if any arm needs one, and the reach of those that do not."""
    found = [_pair(experiment, plan, arm, base) for arm, base in experiment.pairs_to_trace]
    settled = [own for own in found if isinstance(own, Reach)]
    if not (pairs := [own for own in found if isinstance(own, ReachPair)]):
        return None, settled
    names, usual = {pair.arm for pair in pairs}, plan.options
    places = [place for place, arm in enumerate(plan.arms) if arm.name in names]
    options = replace(
        usual,
        rounds=[1],
        hosts=1,
        screen=None,
        precision=None,
        budget=None,
        memory_limit=None,
        relink=False,
        check_results=False,
        seconds=_STRETCH * (usual.seconds or 0),
        write_seconds=_STRETCH * (usual.write_seconds or 0),
    )
    suite = _suite_to_trace(experiment)
    contents = {name: own.text or own.sha256 for name, own in inputs.items()}
    decisive = json.dumps(
        encode([__version__, suite, replace(options, seed=0, data_seed=0), contents])
    )
    traced = Plan(
        arms=[plan.arms[place] for place in places],
        options=options,
        suite=suite,
        host=replace(plan.host, configs=[plan.host.configs[place] for place in places]),
        reach=ReachRequest(pairs, hashlib.sha256(decisive.encode()).hexdigest()),
    )
    return traced, settled


def _controls(others: list[Test], affected: list[Test], seed: int | None) -> list[Test]:
    """Choose a few of the other tests at random, of those that cost no further start."""
    snapshots = {test.snapshot for test in affected}
    shuffled = random.Random(seed).sample(others, len(others))
    shuffled.sort(key=lambda test: (test.writes, test.snapshot not in snapshots))
    return shuffled[:_CONTROLS]


def only_affected(experiment: Experiment, reach: list[Reach]) -> Experiment:
    """Keep the tests that run a change, and a few controls. If that is unknown, keep them all."""
    if not all(own.functions for own in reach):
        return experiment
    suite, options = experiment.suite, experiment.options
    names = {name for own in reach for name in (*own.tests, *own.failed_tests)}
    affected: list[Test] = [test for test in suite.tests if test.name in names]
    others: list[Test] = [test for test in suite.tests if test.name not in names]
    names |= {test.name for test in _controls(others, affected, options.seed)}
    if isinstance(suite, SequenceSuite):
        patterns = [glob.escape(name) for name in sorted(names)]
        return replace(experiment, suite=_suite_with(experiment, replace(options, tests=patterns)))
    return replace(experiment, suite=suite.with_only(names))
