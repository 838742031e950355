"""Noise rounds tell only how noisy each test is, and are then thrown away.

Each test runs in two halves. What the halves disagree on is noise within a round, which a longer
test reduces. The rest comes with each start of the servers, and only more rounds reduce it.
"""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean, variance

from pgbenchctl.model.schedule import Case, Noise, Quota
from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.bench import Bench, Stage
from pgbenchctl.runner.driver import SlicingDriver

# The numbers start here, to share no random stream or code layout with a round that counts.
_FIRST_ROUND = 10_001
# Each test first runs a tenth as long, to warm up.
_WITH_WARM_UP = 1.1
# This stands in place of a case for the measurement with a planted slowdown.
PLANTED = "planted"


@dataclass
class NoiseRounds:
    bench: Bench
    driver: SlicingDriver
    # If this is set, a test that cannot be halved runs twice in full.
    always_twice: bool = False
    # This test is measured once more in each round, with this quota.
    planted: tuple[Case, Quota] | None = None
    # By test, round and arm id, these are the logarithms of the times of the halves.
    logs: dict[Case | str, list[dict[str, list[float]]]] = field(default_factory=dict)
    errors: dict[Case | str, str] = field(default_factory=dict)
    round_seconds: list[float] = field(default_factory=list)
    _timed_seconds: dict[Case | str, float] = field(default_factory=lambda: defaultdict(float))

    def _parts(self, case: Case) -> list[Quota]:
        quota = self.bench.quotas[case]
        if self.bench.plan.options.transactions or quota.events < 2:
            return [quota, quota] if self.always_twice else [quota]
        half = quota.resized(quota.events // 2)
        return [half, half]

    def _measure(
        self, stage: Stage, test: Test, clients: int, quota: Quota, case: Case | str
    ) -> None:
        done = len(self.round_seconds)
        rounds = self.logs.setdefault(case, [])
        rounds += [{} for _ in range(done + 1 - len(rounds))]
        part = len(rounds[-1].get(stage.turn.arms[0].id, []))
        seed = self.bench.plan.stream("noise", done, case, part)
        for arm, measurement in stage.measure(test, clients, quota, seed).items():
            if measurement.invalid or not measurement.seconds:
                self.errors[case] = measurement.invalid or "it took no time"
            else:
                rounds[-1].setdefault(arm, []).append(math.log(measurement.own_seconds))
                self._timed_seconds[case] += measurement.seconds

    def run_one(self) -> float:
        """Run one more round, and return its seconds."""
        bench, began = self.bench, time.monotonic()
        number = _FIRST_ROUND + len(self.round_seconds)
        bench.layouts.draw(number)
        for turn in bench.turns(number):
            for stage in bench.stages(turn):
                for test, clients in stage.cases():
                    case = test.name, clients
                    for quota in self._parts(case):
                        self._measure(stage, test, clients, quota, case)
                    if self.planted and self.planted[0] == case:
                        self._measure(stage, test, clients, self.planted[1], PLANTED)
        self.round_seconds.append(time.monotonic() - began)
        return self.round_seconds[-1]

    def log_ratios(self, case: Case | str, arm: str) -> list[list[float]]:
        """Compare an arm with the first one, by round and half."""
        base = self.bench.plan.arms[0].id
        return [
            [old - new for new, old in zip(by_arm[arm], by_arm[base], strict=True)]
            for by_arm in self.logs[case]
        ]

    def _noise(self, case: Case) -> Noise:
        parts = self._parts(case)
        # The parts together may be a little more or less than the quota.
        length = sum(part.events for part in parts) / self.bench.quotas[case].events
        by_arm = [self.log_ratios(case, arm.id) for arm in self.bench.plan.arms[1:]]
        total = fmean(variance(map(fmean, rounds)) for rounds in by_arm)
        within = total / 2
        if len(parts) > 1:
            within = fmean((one - two) ** 2 / 4 for rounds in by_arm for one, two in rounds)
        seconds = _WITH_WARM_UP * self._timed_seconds[case] / len(self.round_seconds) / length
        return Noise(max(0, total - within), min(total, within) * length, seconds)

    def _with_limits(self, noise: Noise, test: Test, clients: int) -> Noise:
        if self.bench.plan.options.transactions:
            return replace(noise, shortest=1, longest=1)
        events = self.bench.quotas[test.name, clients].events
        fewest = self.driver.fewest_events(test, clients)
        most = self.driver.most_events(test, clients) or math.inf
        # A test with several clients needs all of its few long slices.
        shortest = 1 if clients > 1 else min(1, max(noise.shortest, fewest / events))
        return replace(noise, shortest=shortest, longest=min(noise.longest, most / events))

    def noises(self) -> dict[Case, Noise]:
        """Return the noise of each test that never failed, with the lengths that it can have."""
        tests = {test.name: test for test in self.bench.plan.tests}
        return {
            (name, clients): self._with_limits(self._noise((name, clients)), tests[name], clients)
            for name, clients in self.bench.quotas
            if (name, clients) not in self.errors
        }

    def overhead_seconds(self) -> float:
        """Return what a round takes besides the tests' own work."""
        timed = _WITH_WARM_UP * sum(self._timed_seconds.values()) / len(self.round_seconds)
        return max(0.05, fmean(self.round_seconds) - timed)
