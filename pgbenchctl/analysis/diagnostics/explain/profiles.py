"""The difference between two arms' profiles, in time for each operation."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pgbenchctl.analysis.diagnostics.explain.model import Function, ProfileChange

# In standard deviations of a count. A profile has hundreds of functions that may stray.
_BEYOND_SAMPLING = 3.5
_MOST_FUNCTIONS = 100


@dataclass(frozen=True)
class Profile:
    event: str
    samples: int
    elapsed_us: float
    cpu_us: float
    stacks: dict[str, float]

    @property
    def sample_us(self) -> float:
        return self.cpu_us / self.samples

    def share(self, word: str) -> float:
        """Of the time in stacks whose innermost frame has the word."""
        own = (us for stack, us in self.stacks.items() if word in stack.rpartition(";")[2])
        return sum(own) / self.cpu_us


def profile_of(raw: dict[str, Any]) -> Profile | None:
    if not raw.get("samples") or not raw["operations"]:
        return None
    seconds = raw["samples"] / raw["frequency"]
    # The kernel's own total is exact, where perf was allowed to see all that it covers.
    if raw["cpu_seconds"] and any(stack.endswith("[kernel]") for stack in raw["stacks"]):
        seconds = raw["cpu_seconds"]
    cpu_us, total = seconds * 1e6 / raw["operations"], sum(raw["stacks"].values())
    stacks = {stack: cpu_us * weight / total for stack, weight in raw["stacks"].items()}
    elapsed_us = raw["seconds"] * 1e6 / raw["operations"]
    return Profile(raw["event"], raw["samples"], elapsed_us, cpu_us, stacks)


def _by_function(profile: Profile) -> dict[str, dict[str | None, float]]:
    """A function is charged for what it calls outside the server, by the first frame there."""
    found: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
    for stack, us in profile.stacks.items():
        frames = stack.split(";")
        inside = [n for n, frame in enumerate(frames) if not frame.endswith("]")]
        place = inside[-1] if inside else len(frames) - 1
        found[frames[place]][next(iter(frames[place + 1 :]), None)] += us
    return found


def change(names: tuple[str, str], base: Profile, arm: Profile) -> ProfileChange:
    """`names` are the base's and the arm's."""
    before, after = _by_function(base), _by_function(arm)
    functions = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before[name], after[name]
        base_us, arm_us = sum(old.values()), sum(new.values())
        moved = arm_us - base_us
        noise = math.sqrt(base_us * base.sample_us + arm_us * arm.sample_us)
        callee = max(old | new, key=lambda each: (new[each] - old[each]) * moved)
        mostly = callee if abs(new[callee] - old[callee]) > abs(moved) / 2 else None
        beyond = abs(moved) > _BEYOND_SAMPLING * noise
        functions.append(Function(name, base_us, arm_us, moved, beyond, mostly))
    functions.sort(key=lambda each: (not each.beyond_sampling, -abs(each.change_us), -each.arm_us))
    return ProfileChange(
        arm=names[1],
        base=names[0],
        event=arm.event,
        samples=(base.samples, arm.samples),
        elapsed_us=(base.elapsed_us, arm.elapsed_us),
        cpu_us=(base.cpu_us, arm.cpu_us),
        functions=functions[:_MOST_FUNCTIONS],
        stacks=(base.stacks, arm.stacks),
    )
