"""These checks let a run go on only on the same host and servers, with the same schedules."""

from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.plan import PlannedArm
from pgbenchctl.model.schedule import Schedules
from pgbenchctl.model.server import ProbedServer
from pgbenchctl.model.units import size_text
from pgbenchctl.runner.errors import CapacityError, RefusedError
from pgbenchctl.runner.host.capacity import Capacity, Footprint

_START_ANEW = "or start anew, with `pgbenchctl sweep -f RUN/experiment.yml`"
# The memory may differ by this share, because another kernel sets aside a little more or less.
_MEMORY_TOLERANCE = 0.05


def _hardware(facts: HostFacts) -> dict[str, object]:
    """Return what identifies the hardware. A reboot can change the device's name, so not that."""
    of_the_cpu = ("architecture", "cpu", "cpu_part", "cpus")
    of_the_disk = ("mount_point", "filesystem", "model", "rotational")
    hardware = {name: getattr(facts, name) for name in of_the_cpu}
    return hardware | {f"the disk's {name}": getattr(facts.storage, name) for name in of_the_disk}


def check_host(earlier: HostFacts, facts: HostFacts) -> None:
    was, now = _hardware(earlier), _hardware(facts)
    before, after = earlier.installed_memory_bytes, facts.installed_memory_bytes
    if before and after and abs(after / before - 1) > _MEMORY_TOLERANCE:
        was["memory"], now["memory"] = size_text(before), size_text(after)
    for name in was:
        if was[name] != now[name]:
            raise RefusedError(
                f"the host is not as it was: {name} was {was[name]}, and is {now[name]}",
                f"put that right, {_START_ANEW}",
            )


def check_arm(arm: PlannedArm, was: ProbedServer, now: ProbedServer) -> None:
    if now.binary_sha256 != was.binary_sha256:
        raise RefusedError(
            f"the server of arm {arm.name}, in {arm.bindir}, has changed since the run began",
            f"put the earlier one back, {_START_ANEW}",
        )
    if now.huge_pages != was.huge_pages:
        raise RefusedError(
            f"arm {arm.name} {'had' if was.huge_pages else 'lacked'} huge pages when the run "
            "began, and that has changed",
            f"put vm.nr_hugepages back, {_START_ANEW}",
        )


def check_memory(schedules: Schedules, capacity: Capacity, footprints: list[Footprint]) -> None:
    crowded = capacity.why_not_together(footprints)
    if crowded and schedules.interleave_any(capacity.plan.tests):
        raise CapacityError(f"too little memory to go on: {crowded}", "free some memory")
