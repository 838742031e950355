"""This module runs each test briefly on the instrumented arms, and keeps what it marked."""

import contextlib
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.model.codec import encode
from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.reach import Reach, ReachedFunction, ReachRequest
from pgbenchctl.runner.bench import UNSIZED, Bench
from pgbenchctl.runner.cluster.marks import LIBRARY, Marks
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.reach.functions import changed_functions, functions_of
from pgbenchctl.runner.sizing.pilot import Pilot


@dataclass
class _Trace:
    """A _Trace holds what the tests ran on one arm, whichever functions its base has."""

    # By test, these are the places of its functions in the build's list.
    ran: dict[str, list[int]] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)


def _cache_file(arm: PlannedArm, request: ReachRequest) -> Path:
    of_the_arm = [arm.instrumented, arm.loads_extension, arm.values, arm.initdb_args, arm.setups]
    key = hashlib.sha256(json.dumps([request.key, *of_the_arm]).encode()).hexdigest()[:16]
    return Path(arm.instrumented[-1], f"pgbenchctl-trace-{key}.json")


class _Traced:
    """A _Traced is an arm with its functions, and with its trace once that is known."""

    def __init__(self, arm: PlannedArm, request: ReachRequest) -> None:
        self.arm = arm
        self._pair = pair = next(pair for pair in request.pairs if pair.arm == arm.name)
        builds = arm.instrumented + pair.base_builds
        self._is_built = all(Path(build, LIBRARY).exists() for build in builds)
        self._functions = functions_of(arm.instrumented) if self._is_built else []
        theirs = functions_of(pair.base_builds) if self._is_built else []
        self._changed = changed_functions(self._functions, theirs)
        self._places = {
            mark: place for place, function in enumerate(self._functions) for mark in function.marks
        }
        self._cache = _cache_file(arm, request)
        self._trace = _Trace()
        with contextlib.suppress(OSError, ValueError):
            self._trace = _Trace(**json.loads(self._cache.read_bytes()))
        self.is_settled = bool(self._trace.ran) or not self._changed

    def add(self, test: str, marks: Marks, untimed: tuple[str, ...], failed: bool) -> None:
        places = {self._places[mark] for mark in marks.take() if mark in self._places}
        places = {own for own in places if not self._functions[own].file.startswith(untimed)}
        self._trace.ran[test] = sorted(places.union(self._trace.ran.get(test, ())))
        if failed and test not in self._trace.failed:
            self._trace.failed.append(test)

    def keep(self) -> None:
        """Cache the trace with the build. A failure may not come again."""
        if not self._trace.failed:
            with contextlib.suppress(OSError):
                self._cache.write_text(json.dumps(encode(self._trace)))

    def reach(self, test_names: list[str]) -> Reach:
        pair = self._pair
        if not self._is_built:
            return Reach(
                pair.arm, pair.base, unknown="an instrumented build failed, or had no room"
            )
        if self._changed and len(self._trace.failed) == len(test_names):
            return Reach(pair.arm, pair.base, unknown="every test fails on the instrumented build")
        ran = {name: set(self._trace.ran.get(name, ())) for name in test_names}
        functions = [
            ReachedFunction(own.name, own.file, [name for name in ran if place in ran[name]])
            for place, own in self._changed.items()
        ]
        return Reach(pair.arm, pair.base, functions, failed_tests=self._trace.failed)


class Tracing:
    def __init__(self, plan: Plan, request: ReachRequest, journal: Journal) -> None:
        self._plan, self._journal = plan, journal
        self._arms = [_Traced(arm, request) for arm in plan.arms]

    @property
    def is_needed(self) -> bool:
        """This is set unless the cache has every trace that has changed functions to look for."""
        return not all(own.is_settled for own in self._arms)

    def run(self, bench: Bench) -> None:
        plan, driver = self._plan, bench.driver
        unsettled = {own.arm.id: own for own in self._arms if not own.is_settled}
        for arm_id, own in unsettled.items():
            bench.marks[arm_id] = Marks(bench.workspace, own.arm)
        pilot = Pilot(bench, driver) if isinstance(driver, SlicingDriver) else None
        self._journal.show_step("finding which tests run the changed functions")
        for turn in bench.turns(0):
            for stage in bench.stages(turn):
                for test, clients in stage.cases():
                    if pilot:
                        measured = pilot.find_pace(stage, test, clients)
                    else:
                        measured = stage.measure(test, clients, UNSIZED, plan.stream("reach"))
                    for arm_id in measured.keys() & unsettled.keys():
                        failed = bool(measured[arm_id].invalid)
                        untimed = driver.untimed_sources(test)
                        unsettled[arm_id].add(test.name, bench.marks[arm_id], untimed, failed)
        for own in unsettled.values():
            own.keep()

    def report(self) -> None:
        names = [test.name for test in sorted(self._plan.tests, key=lambda test: test.position)]
        self._journal.write("reach.json", [own.reach(names) for own in self._arms])
