"""A whole experiment with nothing left to defaults, and the runner's plan for it."""

import secrets
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pgbenchctl.errors import InputError, suggest
from pgbenchctl.experiment.arms import Arm, expand_arms
from pgbenchctl.experiment.options import PROFILES, SweepOptions
from pgbenchctl.experiment.sources import Request
from pgbenchctl.workloads import sysbench
from pgbenchctl.workloads.model import Suite, Test

_RUNNER_OPTIONS = {
    *("seed", "engine", "schedule", "clients", "prepared"),
    *("seconds", "write_seconds", "transactions", "slice_ms"),
}


@dataclass(frozen=True)
class Experiment:
    options: SweepOptions
    arms: list[Arm]
    # With only the chosen tests.
    suite: Suite
    out: Path | None
    work_dir: Path | None

    @property
    def arm_ids(self) -> list[str]:
        """What stands for each arm in file names, where users' text must not."""
        return [f"arm-{number:02}" for number in range(1, len(self.arms) + 1)]

    @property
    def notices(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(each for arm in self.arms for each in arm.config.notices))

    def plan(self) -> dict[str, Any]:
        """plan.json, but for the `host` part that the playbook adds."""
        arms = [
            {
                "id": arm_id,
                "name": arm.name,
                "server": arm.server,
                "initdb_args": arm.initdb_args,
                "twin": sum(arm.same_as(earlier) for earlier in self.arms[:index]),
            }
            for index, (arm_id, arm) in enumerate(zip(self.arm_ids, self.arms, strict=True))
        ]
        options = self.options.model_dump(include=_RUNNER_OPTIONS)
        options["rounds"] = list(range(1, (self.options.rounds or 0) + 1))
        return {"format": 1, "arms": arms, "options": options, "suite": asdict(self.suite)}


def _matches(test: Test, pattern: str) -> bool:
    names = (test.name, test.name.partition("_range=")[0], test.group)
    return any(fnmatchcase(name, pattern.strip().lower()) for name in names)


def _select(suite: Suite, request: Request) -> Suite:
    patterns = request.options.tests
    for index, pattern in enumerate(patterns):
        if not any(_matches(test, pattern) for test in suite.tests):
            raise InputError(
                f"{request.origin('tests', index)}: {suite.name} has no test or group {pattern}",
                suggest(pattern, [*suite.groups, *(test.name for test in suite.tests)]),
            )
    chosen = [t for t in suite.tests if not patterns or any(_matches(t, p) for p in patterns)]
    return replace(suite, tests=tuple(chosen))


def resolve(request: Request) -> Experiment:
    given = request.options
    sizes = {k: v for k, v in PROFILES[given.profile].items() if getattr(given, k) is None}
    if given.seconds and not given.write_seconds:
        sizes["write_seconds"] = given.seconds
    seed = secrets.randbelow(10**9) if given.seed is None else given.seed
    clients = list(dict.fromkeys(given.clients))
    options = given.model_copy(update={**sizes, "seed": seed, "clients": clients})
    suite = sysbench.suite(
        options.suite,
        rows=options.rows or 0,
        tables=options.tables,
        primary_key=options.primary_key,
    )
    return Experiment(
        options,
        expand_arms(request),
        _select(suite, request),
        out=request.path(options.out, "out") if options.out else None,
        work_dir=request.path(options.work_dir, "work_dir").absolute()
        if options.work_dir
        else None,
    )
