"""Going on where an earlier plan stopped: on the same host and servers, with the same work."""

from __future__ import annotations

from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.plan import Arm, Json, Plan
from pgbenchctl.runner.schedule import INTERLEAVED, Choice, Schedule

_START_ANEW = "or start anew, with `pgbenchctl sweep -f RUN/experiment.yml`"
# Another kernel sets aside a little more or less.
_SAME_MEMORY = 0.05


def _hardware(facts: Json) -> Json:
    """Without the device's name, which a reboot can change."""
    found = {key: facts[key] for key in ("architecture", "cpu", "cpu_part", "cpus")}
    storage = ("mount_point", "filesystem", "model", "rotational")
    return found | {f"the disk's {key}": facts["storage"].get(key) for key in storage}


def check_host(earlier: Json, facts: Json) -> None:
    was, now = _hardware(earlier["facts"]), _hardware(facts)
    before, after = (each["installed_memory_bytes"] for each in (earlier["facts"], facts))
    if abs(after / before - 1) > _SAME_MEMORY:
        was["memory"], now["memory"] = capacity.size_text(before), capacity.size_text(after)
    for key in (each for each in was if was[each] != now[each]):
        raise RefusedError(
            f"the host is not as it was: {key} was {was[key]}, and is {now[key]}",
            f"put that right, {_START_ANEW}",
        )


def check_arm(earlier: Json, arm: Arm, description: Json) -> None:
    was = earlier["arms"][arm.id]
    if description["binary_sha256"] != was["binary_sha256"]:
        raise RefusedError(
            f"the server of arm {arm.name}, in {arm.bindir}, has changed since the run began",
            f"put the earlier one back, {_START_ANEW}",
        )
    if description["huge_pages"] != was["huge_pages"]:
        raise RefusedError(
            f"arm {arm.name} {'had' if was['huge_pages'] else 'lacked'} huge pages when the run "
            "began, and that has changed",
            f"put vm.nr_hugepages back, {_START_ANEW}",
        )


def same_schedule(
    earlier: Json, plan: Plan, footprints: list[capacity.Footprint], facts: Json
) -> Schedule:
    was = earlier["schedule"]
    chosen = Schedule(Choice(**was["reads"]), Choice(**was["writes"]), was["io_bound"])
    crowded = capacity.why_not_together(plan, footprints, facts)
    if crowded and any(chosen.of(test) == INTERLEAVED for test in plan.tests):
        raise RefusedError(f"too little memory to go on: {crowded}", "free some memory")
    return chosen
