"""plan.json, as the runner reads it."""

from __future__ import annotations

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pgbenchctl.model import plan as model_plan
from pgbenchctl.model.codec import decode
from pgbenchctl.model.plan import AnySuite
from pgbenchctl.model.suite.base import Test

Json = dict[str, Any]

# With these alike, two arms would load the same bytes and statistics.
_SETTINGS_THAT_SHAPE_DATA = (
    "default_statistics_target",
    "default_table_access_method",
    "default_toast_compression",
    "track_commit_timestamp",
    "vacuum_freeze_min_age",
    "vacuum_freeze_table_age",
    "vacuum_truncate",
)


@dataclass(frozen=True)
class Setting:
    value: str
    # Where the user can change it: a file and line, a preset or a flag.
    origin: str


@dataclass(frozen=True)
class Arm:
    id: str
    name: str
    bindir: Path
    initdb_args: tuple[str, ...]
    conf: Path
    settings: dict[str, Setting]
    # 0, unless earlier arms are the same in every way.
    twin: int
    # What the pg_build role says of it, if it was compiled.
    compiled: Json | None = None

    @property
    def snapshot_key(self) -> tuple[object, ...]:
        """Arms with equal keys share their data. The arms of an A/A test never do."""
        shaping = [self.settings.get(name) for name in _SETTINGS_THAT_SHAPE_DATA]
        return self.bindir, self.initdb_args, self.twin, *(s and s.value for s in shaping)


@dataclass
class Plan:
    host: str
    # The account that servers run as, when the runner is root.
    user: str | None
    memory_bytes: int
    seed: int
    rounds: list[int]
    arms: list[Arm]
    engine: str
    schedule: str
    clients: list[int]
    seconds: float
    write_seconds: float
    transactions: int | None
    slice_ms: float
    prepared: bool
    suite: AnySuite
    relink: bool = True
    sysbench: str | None = None
    memory_limit: int | None = None
    # With either, `rounds` are only those that it may use. The budget is in seconds.
    precision: float | None = None
    budget: float | None = None
    # How many hosts share the rounds.
    hosts: int = 1
    # In place of its rounds, so many that measure only noise.
    calibration_rounds: int | None = None
    # For a plan that resumes another: its `facts`, `arms` and `schedule`, and the `turns` done.
    earlier: Json | None = None
    # In place of rounds, a close look at the last test: its `variants`, `repeats` and `perf`.
    drill: Json | None = None

    @property
    def tests(self) -> list[Test]:
        return list(self.suite["tests"])

    @property
    def steps(self) -> list[Json]:
        """If there are any, each arm runs them alone and in order, from an empty cluster."""
        return list(self.suite.get("steps", []))

    @property
    def sizes_itself(self) -> bool:
        return bool(self.precision or self.budget) and not self.earlier

    @property
    def connections(self) -> int:
        return max(self.clients) * int(self.suite.get("connections_per_client", 1))

    @property
    def data_bytes(self) -> int:
        return int(self.suite["dataset"]["bytes"])

    def note_data_bytes(self, size: int) -> None:
        """The size of a user's data is only a guess until it is loaded."""
        self.suite = replace(self.suite, dataset=replace(self.suite.dataset, bytes=size))

    def note_writes(self, name: str) -> None:
        """So is whether a user's script writes, until it has run."""
        tests = (replace(test, writes=True) if test.name == name else test for test in self.tests)
        self.suite = replace(self.suite, tests=tuple(tests))

    @property
    def snapshots(self) -> list[str]:
        used = {test["snapshot"] for test in self.tests}
        return [name for name in ("loaded", "aged") if name in used]

    @property
    def loads(self) -> int:
        return len({arm.snapshot_key for arm in self.arms})

    def seconds_for(self, test: Json) -> float:
        return self.write_seconds if test["writes"] else self.seconds

    def stream(self, *purpose: object) -> str:
        """The seed of one random stream: independent of the others, and the same in a rerun."""
        return "/".join(map(str, (self.seed, *purpose)))

    def random(self, *purpose: object) -> random.Random:
        return random.Random(self.stream(*purpose))

    def arms_in_turn(self, round_number: int) -> list[Arm]:
        """A random order that rotates, so that in any block of rounds each arm goes first once.

        The postmaster that starts first can be 0.6% slower for its whole life. Left to chance,
        one arm would now and then draw most of the first places.
        """
        block, shift = divmod(round_number - 1, len(self.arms))
        arms = self.random("turns", block).sample(self.arms, len(self.arms))
        return arms[shift:] + arms[:shift]


def parse_plan(raw: Json, directory: Path) -> Plan:
    host, typed = raw["host"], decode(model_plan.Plan, raw)

    def compiled(arm: Json) -> Json | None:
        return host["builds"].get(arm["build"]) or None

    arms = [
        Arm(
            id=arm["id"],
            name=arm["name"],
            bindir=Path((compiled(arm) or host["servers"][arm["server"]])["prefix"], "bin"),
            initdb_args=tuple(arm["initdb_args"]),
            conf=directory / "conf" / f"{arm['id']}.conf",
            settings={s["name"]: Setting(s["value"], s["origin"]) for s in config["settings"]},
            twin=arm["twin"],
            compiled=compiled(arm),
        )
        for arm, config in zip(raw["arms"], host["configs"], strict=True)
    ]
    return Plan(
        host=host["name"],
        user=host["user"] or None,
        memory_bytes=host["memory_bytes"],
        arms=arms,
        suite=typed.suite,
        earlier=raw.get("earlier"),
        drill=typed.explain,
        **raw["options"],
    )


def read_plan(directory: Path) -> Plan:
    return parse_plan(json.loads((directory / "plan.json").read_bytes()), directory)
