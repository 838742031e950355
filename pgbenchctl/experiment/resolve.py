"""A whole experiment with nothing left to defaults, and the runner's plan for it."""

import secrets
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from pgbenchctl.errors import InputError, suggest
from pgbenchctl.experiment.arms import Arm, expand_arms
from pgbenchctl.experiment.options import PGBENCH_SECONDS, PROFILES, SweepOptions
from pgbenchctl.experiment.scripts import script_suite
from pgbenchctl.experiment.setups import InputFile
from pgbenchctl.experiment.sources import Request
from pgbenchctl.workloads import pgbench, sysbench
from pgbenchctl.workloads.model import Suite, Test
from pgbenchctl.workloads.pgbench import ScriptSuite, ScriptTest

AnySuite = TypeVar("AnySuite", Suite, ScriptSuite)

_RUNNER_OPTIONS = {
    *("seed", "engine", "schedule", "clients", "prepared", "relink"),
    *("seconds", "write_seconds", "transactions", "slice_ms"),
}
# Each engine, and the options that mean nothing to the other.
_ONLY_FOR = {
    "native": ("tables", "primary_key"),
    "pgbench": ("script", "setup", "data", "define", "scale", "max_tries"),
}


@dataclass(frozen=True)
class Experiment:
    options: SweepOptions
    arms: list[Arm]
    # With only the chosen tests.
    suite: Suite | ScriptSuite
    inputs: list[InputFile]
    out: Path | None
    work_dir: Path | None

    @property
    def arm_ids(self) -> list[str]:
        """What stands for each arm in file names, where users' text must not."""
        return [f"arm-{number:02}" for number in range(1, len(self.arms) + 1)]

    @property
    def notices(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(each for arm in self.arms for each in arm.config.notices))

    def build_name(self, arm: Arm) -> str:
        """The name of the arm's binary among the builds. A release may turn out to need one."""
        if not arm.build:
            return str(arm.server)
        return "arm " + next(other.name for other in self.arms if other.binary == arm.binary)

    def plan(self) -> dict[str, Any]:
        """plan.json, but for the `host` part that the playbook adds."""
        arms = [
            {
                "id": arm_id,
                "name": arm.name,
                "server": str(arm.server),
                "build": self.build_name(arm),
                "initdb_args": arm.initdb_args,
                "twin": sum(arm.same_as(earlier) for earlier in self.arms[:index]),
            }
            for index, (arm_id, arm) in enumerate(zip(self.arm_ids, self.arms, strict=True))
        ]
        options = self.options.model_dump(include=_RUNNER_OPTIONS)
        options["rounds"] = list(range(1, (self.options.rounds or 0) + 1))
        return {"format": 1, "arms": arms, "options": options, "suite": asdict(self.suite)}


def _matches(test: Test | ScriptTest, pattern: str) -> bool:
    names = (test.name, test.name.partition("_range=")[0], test.group)
    return any(fnmatchcase(name.lower(), pattern.strip().lower()) for name in names)


def _select(suite: AnySuite, request: Request) -> AnySuite:
    patterns = request.options.tests
    for index, pattern in enumerate(patterns):
        if not any(_matches(test, pattern) for test in suite.tests):
            raise InputError(
                f"{request.origin('tests', index)}: {suite.name} has no test or group {pattern}",
                suggest(pattern, [*suite.groups, *(test.name for test in suite.tests)]),
            )
    chosen = [t for t in suite.tests if not patterns or any(_matches(t, p) for p in patterns)]
    return replace(suite, tests=tuple(chosen))


def _workload(request: Request) -> dict[str, Any]:
    """The suite and its engine, and how that engine sends statements unless it is told."""
    given = request.options
    asked = given.model_fields_set
    suite = pgbench.OWN if given.script and "suite" not in asked else given.suite
    engine = "native" if suite in sysbench.SUITES else "pgbench"
    foreign = [
        key
        for other, keys in _ONLY_FOR.items()
        for key in keys
        if other != engine and getattr(given, key) != SweepOptions.model_fields[key].default
    ] + ["engine"] * ("engine" in asked and given.engine != engine)
    if foreign:
        origin = request.origin(foreign[0])
        raise InputError(
            f"{origin if origin.startswith('-') else f'{origin}: {foreign[0]}'} does not go "
            f"with the suite {suite}, which the {engine} engine runs",
            "leave it out" + ", or use --script or --suite pgbench alone" * (engine == "native"),
        )
    prepared = given.prepared if "prepared" in asked else engine == "native"
    return {"suite": suite, "engine": engine, "prepared": prepared}


def resolve(request: Request) -> Experiment:
    given = request.options
    workload = _workload(request)
    profile = PROFILES[given.profile]
    if workload["engine"] == "pgbench":
        profile = profile | dict.fromkeys(
            ("seconds", "write_seconds"), PGBENCH_SECONDS[given.profile]
        )
    sizes = {name: value for name, value in profile.items() if getattr(given, name) is None}
    if given.seconds and not given.write_seconds:
        sizes["write_seconds"] = given.seconds
    seed = secrets.randbelow(10**9) if given.seed is None else given.seed
    clients = list(dict.fromkeys(given.clients))
    options = given.model_copy(update={**workload, **sizes, "seed": seed, "clients": clients})
    rows = options.rows or 0
    suite: Suite | ScriptSuite
    inputs: list[InputFile] = []
    if options.engine == "pgbench":
        scripts, inputs, settled = script_suite(request, options.suite, rows)
        suite, options = _select(scripts, request), options.model_copy(update=settled)
    else:
        shape: dict[str, Any] = {"tables": options.tables, "primary_key": options.primary_key}
        suite = _select(sysbench.suite(options.suite, rows=rows, **shape), request)
    return Experiment(
        options,
        expand_arms(request),
        suite,
        inputs,
        out=request.path(options.out, "out") if options.out else None,
        work_dir=request.path(options.work_dir, "work_dir").absolute()
        if options.work_dir
        else None,
    )
