"""This module compares two arms' profiles, in time for each operation."""

import math
from collections import defaultdict
from dataclasses import dataclass

from pgbenchctl.analysis.diagnostics.explain.model import Function, ProfileChange, Stacks
from pgbenchctl.model.diagnostics.explain import StackProfile

# The runner puts these into the names of frames.
KERNEL_MARK, UNNAMED_MARK = "[kernel]", "(unnamed in"
# A change must be this many standard deviations, because hundreds of functions can stray.
_BEYOND_SAMPLING = 3.5
_MOST_FUNCTIONS = 100


@dataclass(frozen=True)
class CpuProfile:
    """A CpuProfile holds one arm's times for each operation."""

    arm: str
    event: str | None
    samples: int
    elapsed_us: float
    cpu_us: float
    stacks: Stacks

    @property
    def us_per_sample(self) -> float:
        return self.cpu_us / self.samples

    def share_of(self, mark: str) -> float:
        """Return the share of the time in stacks whose innermost frame has the mark."""
        times = (us for stack, us in self.stacks.items() if mark in stack.rpartition(";")[2])
        return sum(times) / self.cpu_us


def profile_of(arm: str, recorded: StackProfile) -> CpuProfile | None:
    """Return the profile for each operation, or None if it has no samples or operations."""
    if not recorded.samples or not recorded.operations:
        return None
    cpu_seconds = recorded.samples / recorded.frequency
    # The kernel's own total is exact, but it fits the stacks only if perf could see the kernel.
    if recorded.cpu_seconds and any(stack.endswith(KERNEL_MARK) for stack in recorded.stacks):
        cpu_seconds = recorded.cpu_seconds
    cpu_us = cpu_seconds * 1e6 / recorded.operations
    elapsed_us = (recorded.seconds or 0) * 1e6 / recorded.operations
    total_weight = sum(recorded.stacks.values())
    stacks = {stack: cpu_us * weight / total_weight for stack, weight in recorded.stacks.items()}
    return CpuProfile(arm, recorded.event, recorded.samples, elapsed_us, cpu_us, stacks)


def is_in_server(frame: str) -> bool:
    # A frame of a system library or of the kernel ends with its place, as in `read [libc]`.
    return not frame.endswith("]")


def _times_by_function(profile: CpuProfile) -> dict[str, dict[str | None, float]]:
    """Return each server function's time, by the function that it called outside the server.

    Its own time is under None.
    """
    times: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
    for stack, us in profile.stacks.items():
        frames = stack.split(";")
        inside = [depth for depth, frame in enumerate(frames) if is_in_server(frame)]
        function, *outside = frames[max(inside, default=-1) :]
        times[function][outside[0] if outside else None] += us
    return times


def profile_change(base: CpuProfile, arm: CpuProfile) -> ProfileChange:
    before, after = _times_by_function(base), _times_by_function(arm)
    functions = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before[name], after[name]
        base_us, arm_us = sum(old.values()), sum(new.values())
        change_us = arm_us - base_us
        deviation_us = math.sqrt(base_us * base.us_per_sample + arm_us * arm.us_per_sample)
        beyond_sampling = abs(change_us) > _BEYOND_SAMPLING * deviation_us
        # This callee moved furthest in the same direction as the whole function.
        callee = max(old | new, key=lambda callee: (new[callee] - old[callee]) * change_us)
        mostly_in = callee if abs(new[callee] - old[callee]) > abs(change_us) / 2 else None
        functions.append(Function(name, base_us, arm_us, change_us, beyond_sampling, mostly_in))
    functions.sort(
        key=lambda function: (function.beyond_sampling, abs(function.change_us), function.arm_us),
        reverse=True,
    )
    return ProfileChange(
        arm=arm.arm,
        base=base.arm,
        event=arm.event,
        samples=(base.samples, arm.samples),
        elapsed_us=(base.elapsed_us, arm.elapsed_us),
        cpu_us=(base.cpu_us, arm.cpu_us),
        functions=functions[:_MOST_FUNCTIONS],
        stacks=(base.stacks, arm.stacks),
    )
