"""A whole experiment with nothing left to defaults, and the runner's plan for it."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from pgbenchctl.engines.pgbench.scripts import script_suite
from pgbenchctl.engines.pgbench.setups import InputFile
from pgbenchctl.experiment import engines
from pgbenchctl.experiment.arms import Arm, expand_arms
from pgbenchctl.experiment.options import SweepOptions
from pgbenchctl.experiment.request import Request
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.suite.inserts import InsertStep, InsertSuite
from pgbenchctl.model.suite.scripts import ScriptSuite, ScriptTest
from pgbenchctl.model.suite.statements import StatementSuite, StatementTest
from pgbenchctl.suites import insert, sysbench
from pgbenchctl.suites.sysbench_protocol import Sizes, as_sequence

AnySuite = StatementSuite | ScriptSuite | InsertSuite
AnyTest = StatementTest | ScriptTest | InsertStep
T = TypeVar("T", bound=AnyTest)

# Deletes can be a queue ahead of the inserts, and must still find rows.
_FEWEST_ROWS_PER_CLIENT = 1000
_RUNNER_OPTIONS = {
    *("seed", "engine", "schedule", "clients", "prepared", "relink"),
    *("seconds", "write_seconds", "transactions", "slice_ms", "sysbench", "memory_limit"),
    "precision",
}
# For a run that sizes itself, unless --rounds sets its limit.
_MOST_ROUNDS = 2000
# What the playbooks and the report take of a budget, where nothing is downloaded or compiled.
_OUTSIDE_THE_RUNNER_SECONDS = 8


@dataclass(frozen=True)
class Experiment:
    options: SweepOptions
    arms: list[Arm]
    # With only the chosen tests.
    suite: AnySuite
    inputs: list[InputFile]
    out: Path | None
    work_dir: Path | None
    inventories: list[Path]
    # For the runner, if it is to look closely at the last test and not measure rounds.
    drill: dict[str, Any] | None = None
    # Whether its rounds measure only noise.
    calibrating: bool = False

    @property
    def most_rounds(self) -> int:
        return self.options.rounds or _MOST_ROUNDS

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
        options["rounds"] = list(range(1, self.most_rounds + 1))
        options["budget"] = (
            self.options.budget and self.options.budget - _OUTSIDE_THE_RUNNER_SECONDS
        )
        options["calibration_rounds"] = self.options.rounds if self.calibrating else None
        plan = {"format": 1, "arms": arms, "options": options, "suite": asdict(self.suite)}
        return plan | ({"drill": self.drill} if self.drill else {})


def matches(test: AnyTest, pattern: str) -> bool:
    names = (test.name, re.sub(r"_range=.*|(?<=\d)\.L?\d+$", "", test.name), test.group)
    return any(fnmatchcase(name.lower(), pattern.strip().lower()) for name in names)


def _chosen(tests: Sequence[T], suite: str, request: Request) -> tuple[T, ...]:
    patterns = request.options.tests
    for index, pattern in enumerate(patterns):
        if not any(matches(test, pattern) for test in tests):
            known = [*(test.group for test in tests), *(test.name for test in tests)]
            raise InputError(
                f"{request.origin('tests', index)}: {suite} has no test or group {pattern}",
                suggest(pattern, dict.fromkeys(known)),
            )
    return tuple(t for t in tests if not patterns or any(matches(t, p) for p in patterns))


def _sysbench_suite(options: SweepOptions, request: Request) -> StatementSuite:
    shape: dict[str, Any] = {"tables": options.tables, "primary_key": options.primary_key}
    whole = sysbench.suite(options.suite, rows=options.rows or 0, **shape)
    tests = _chosen(whole.tests, whole.name, request)
    if options.engine != "sysbench":
        return replace(whole, tests=tests)
    seconds = options.seconds or 0, options.write_seconds or 0
    return as_sequence(whole, tests, Sizes(*seconds, options.transactions, tuple(options.clients)))


def _insert_suite(options: SweepOptions, request: Request) -> InsertSuite:
    rows, (clients,) = options.rows or 0, options.clients
    if rows < _FEWEST_ROWS_PER_CLIENT * clients:
        raise InputError(
            f"{rows:,} rows are too few for the Insert Benchmark with {clients} of its tables",
            f"use --rows {_FEWEST_ROWS_PER_CLIENT * clients} or more",
        )
    rates = tuple(dict.fromkeys(options.rate)) or insert.RATES
    sizes = insert.Sizes(rows, options.churn_rows or 0, options.seconds or 0, rates, clients)
    chosen = _chosen(insert.all_steps(options.suite, sizes), options.suite, request)
    return insert.suite(options.suite, sizes, list(chosen))


def _work_dir(request: Request) -> Path | None:
    text = request.options.work_dir
    if text and request.options.inventory and not text.startswith("/"):
        raise InputError(
            f"{request.origin('work_dir')}: {text} would be a directory of this machine",
            "give an absolute path on the inventory's hosts",
        )
    return request.path(text, "work_dir").absolute() if text else None


def resolve(request: Request) -> Experiment:
    given = request.options
    workload = engines.workload(request)
    profile = engines.profile_sizes(given.profile, workload["engine"], workload["suite"])
    sizes = {name: value for name, value in profile.items() if getattr(given, name) is None}
    if given.seconds and "write_seconds" in sizes:
        sizes["write_seconds"] = given.seconds
    if given.precision or given.budget:
        sizes.pop("rounds", None)
    # Each of pgbench's turns costs a shell.
    sizes["slice_ms"] = given.slice_ms or (2.0 if workload["engine"] == "pgbench" else 1.0)
    seed = secrets.randbelow(10**9) if given.seed is None else given.seed
    clients = list(dict.fromkeys(given.clients))
    options = given.model_copy(update={**workload, **sizes, "seed": seed, "clients": clients})
    suite: AnySuite
    inputs: list[InputFile] = []
    if options.engine == "pgbench":
        scripts, inputs, settled = script_suite(request, options.suite, options.rows or 0)
        suite = replace(scripts, tests=_chosen(scripts.tests, scripts.name, request))
        options = options.model_copy(update=settled)
    elif options.engine == "insert":
        suite = _insert_suite(options, request)
    else:
        suite = _sysbench_suite(options, request)
    arms = expand_arms(request)
    if options.precision and (len(arms) < 2 or (options.rounds or 3) < 3):
        raise InputError(
            f"{request.origin('precision')}: an interval needs two arms and 3 rounds",
            "add an arm, or raise --rounds" if options.rounds else "add an arm",
        )
    return Experiment(
        options,
        arms,
        suite,
        inputs,
        out=request.path(options.out, "out") if options.out else None,
        work_dir=_work_dir(request),
        inventories=[request.path(text, "inventory") for text in options.inventory],
    )
