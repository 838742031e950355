"""Warnings about the hosts of one pool, and the state that they were in."""

from collections.abc import Callable, Iterator

from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Host
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed

# The hypervisor takes a little from any virtual machine.
_NOTABLE_STOLEN_CPUS = 0.05


def _state(facts: dict[str, object]) -> dict[str, object]:
    facts = encode(facts)
    tuning = facts.get("tuning")
    knobs = dict(tuning) if isinstance(tuning, dict) else {}
    known = {"kernel": facts.get("kernel"), "os": facts.get("os"), **knobs}
    return {name: value for name, value in known.items() if name not in ("lost", "timers")}


def _differing(states: list[dict[str, object]]) -> list[str]:
    return [name for name in states[0] if any(each.get(name) != states[0][name] for each in states)]


def _disturbed(host: Host) -> Iterator[RunWarning]:
    conditions = [start["conditions"] for start in host.starts]

    def total(name: str) -> float:
        return float(sum(each.get(name, 0) for each in conditions))

    def rounds(kind: str) -> int:
        return len({number for each in conditions for number in each.get(kind, [])})

    if busy := rounds("busy_rounds"):
        others, stolen = (
            total(name) / total("seconds") for name in ("other_cpu_seconds", "stolen_seconds")
        )
        taken = f", and the hypervisor {stolen:.2f}" * (stolen >= _NOTABLE_STOLEN_CPUS)
        yield RunWarning(
            "host-busy",
            f"{host.name} was busy with other work in {counted(busy, 'round')}. Over the run, "
            f"other programs took {others:.2f} of a CPU{taken}. Stop them, for narrower intervals.",
        )
    if throttled := rounds("throttled_rounds"):
        limits = {"thermal_throttlings": "heat", "cgroup_throttlings": "a cgroup's CPU limit"}
        causes = listed(text for name, text in limits.items() if total(name))
        yield RunWarning(
            "host-throttled",
            f"{host.name} was throttled by {causes} in {counted(throttled, 'round')}.",
        )


def _restarted(host: Host) -> Iterator[RunWarning]:
    facts = [start["facts"] for start in host.starts]
    if lost := [path for each in facts for path in each.get("tuning", {}).get("lost", [])]:
        yield RunWarning(
            "tuning-lost",
            f"{host.name} no longer had the provisioned value in {listed(lost)}. "
            "Run `pgbenchctl provision` again.",
        )
    if len(facts) > 1:
        changed = listed(_differing(list(map(_state, facts))) or ["nothing that is recorded"])
        yield RunWarning(
            "resumed",
            f"On {host.name}, the run was resumed {counted(len(facts) - 1, 'time')}, with its data "
            f"loaded anew. Of the host's state, {changed} had changed.",
        )


def _unalike(hosts: list[Host]) -> Iterator[RunWarning]:
    def of_arms(field: str, pick: Callable[[Host], object]) -> list[str]:
        return [field] * any(pick(host) != pick(hosts[0]) for host in hosts)

    differing = _differing([_state(host.facts) for host in hosts])
    differing += of_arms("server binaries", lambda h: [arm.binary_sha256 for arm in h.arms])
    differing += of_arms("huge pages in use", lambda h: [arm.huge_pages for arm in h.arms])
    for index in range(len(hosts[0].arms)):
        differing += _differing([dict(host.arms[index].requested) for host in hosts])
    if differing:
        names = listed(host.name for host in hosts)
        yield RunWarning("hosts-differ", f"{names} are pooled, but differ in {listed(differing)}.")


def of(hosts: list[Host]) -> list[RunWarning]:
    measured = [host for host in hosts if host.starts]
    own = [each for host in measured for each in (*_disturbed(host), *_restarted(host))]
    return [*own, *(_unalike(measured) if measured else ())]
