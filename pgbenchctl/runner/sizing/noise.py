"""Rounds that are thrown away, and tell only how noisy each test is.

Each test runs in two halves. What the halves disagree on is noise within a round, which a longer
test reduces. The rest comes with each start of the servers, and only more rounds reduce it.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from statistics import fmean, variance

from pgbenchctl.runner.bench import Bench, Stage
from pgbenchctl.runner.driver import Quota, Quotas
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.sizing.allocation import Key, Noise

# So that they share no random stream or code layout with a round that counts.
_FIRST_ROUND = 10_001
# Each test first runs a tenth as long, to warm up.
_WITH_WARM_UP = 1.1
PLANTED = "planted"


@dataclass
class NoiseRounds:
    bench: Bench
    quotas: Quotas
    # Whether even a single event runs twice.
    always_twice: bool = False
    # One more measurement of a test in each round, with this quota.
    planted: tuple[Key, Quota] | None = None
    # By test, round and arm id: the log of the time of each half.
    logs: dict[Key | str, list[dict[str, list[float]]]] = field(default_factory=dict)
    errors: dict[Key | str, str] = field(default_factory=dict)
    round_seconds: list[float] = field(default_factory=list)
    _timed_seconds: dict[Key | str, float] = field(default_factory=dict)

    def _parts(self, key: Key) -> list[Quota]:
        quota = self.quotas[key]
        if self.bench.plan.transactions or (quota.events < 2 and not self.always_twice):
            return [quota] * (1 + self.always_twice)
        return [quota.resized(quota.events // 2)] * 2

    def _measure(
        self, stage: Stage, test: Json, clients: int, quota: Quota, key: Key | str
    ) -> None:
        done = len(self.round_seconds)
        rounds = self.logs.setdefault(key, [])
        rounds += [{} for _ in range(done + 1 - len(rounds))]
        part = len(rounds[-1].get(stage.arms[0].id, []))
        seed = self.bench.plan.stream("noise", done, key, part)
        for arm, each in stage.measure(test, clients, quota, seed).items():
            if each.invalid or not each.seconds:
                self.errors[key] = each.invalid or "it took no time"
            else:
                rounds[-1].setdefault(arm, []).append(math.log(each.seconds))
                self._timed_seconds[key] = self._timed_seconds.get(key, 0) + each.seconds

    def run_one(self) -> None:
        bench, began = self.bench, time.monotonic()
        number = _FIRST_ROUND + len(self.round_seconds)
        order = bench.plan.random("order", number)
        bench.layouts.draw(number)
        for turn in bench.turns(number, order):
            for stage in bench.stages(turn, order):
                for test in stage.tests:
                    for clients in bench.plan.clients:
                        key = test["name"], clients
                        for quota in self._parts(key):
                            self._measure(stage, test, clients, quota, key)
                        if self.planted and self.planted[0] == key:
                            self._measure(stage, test, clients, self.planted[1], PLANTED)
                stage.drain()
        self.round_seconds.append(time.monotonic() - began)

    def log_ratios(self, key: Key | str, arm: str) -> list[list[float]]:
        """By round and half, against the first arm."""
        base = self.bench.plan.arms[0].id
        return [
            [old - new for new, old in zip(own[arm], own[base], strict=True)]
            for own in self.logs[key]
        ]

    def _noise(self, key: Key) -> Noise:
        parts = self._parts(key)
        # Of the quota's length, which the halves together may miss.
        length = sum(each.events for each in parts) / self.quotas[key].events
        by_arm = [self.log_ratios(key, arm.id) for arm in self.bench.plan.arms[1:]]
        total = fmean(variance(map(fmean, rounds)) for rounds in by_arm)
        within = total / 2
        if len(parts) > 1:
            within = fmean((one - two) ** 2 / 4 for rounds in by_arm for one, two in rounds)
        seconds = _WITH_WARM_UP * self._timed_seconds[key] / len(self.round_seconds) / length
        return Noise(max(0, total - within), min(total, within) * length, seconds)

    def noises(self) -> dict[Key, Noise]:
        """Of the tests that never failed."""
        return {key: self._noise(key) for key in self.quotas if key not in self.errors}

    def overhead_seconds(self) -> float:
        """What a round takes besides the tests' own work."""
        timed = _WITH_WARM_UP * sum(self._timed_seconds.values()) / len(self.round_seconds)
        return max(0.05, fmean(self.round_seconds) - timed)
