"""A dry run shows the runner's own estimates, from settings that no server has read yet."""

from pathlib import Path

from pgbenchctl.control.interrupts import deferred_interrupts
from pgbenchctl.control.preparation import prepare
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import Plan, PreparedHost
from pgbenchctl.model.units import size_text
from pgbenchctl.runner import schedule
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.plan import parse_plan
from pgbenchctl.wording import counted, duration


def _estimate(typed_plan: Plan):
    plan, host = parse_plan(encode(typed_plan), Path()), encode(typed_plan.host)
    facts = {"available_memory_bytes": host["memory_bytes"], "free_huge_page_bytes": 0}
    footprints = [
        capacity.Footprint(arm, config["shared_buffers"], config["max_wal_size"], "off")
        for arm, config in zip(plan.arms, host["configs"], strict=True)
    ]
    settings = [
        {"synchronous_commit": "on"}
        | {name: each.value.lower() for name, each in arm.settings.items()}
        for arm in plan.arms
    ]
    try:
        for footprint, asked in zip(footprints, settings, strict=True):
            capacity.check_memory(plan, footprint, facts)
            if (limit := asked.get("max_connections", "100")).isdecimal():
                capacity.check_connections(plan, footprint.arm, int(limit))
        chosen = schedule.choose(plan, footprints, settings, facts)
        disk = schedule.disk_bytes(plan, chosen, footprints)
        storage = {"free_bytes": host["free_disk_bytes"], "mount_point": "the work directory"}
        capacity.check_disk(disk, {"storage": storage})
    except RefusedError as error:
        raise InputError(error.message, error.hint) from None
    memory = [capacity.cached_memory(plan, each, facts) for each in footprints]
    together = any(chosen.of(test) == schedule.INTERLEAVED for test in plan.tests)
    seconds = capacity.load_seconds(plan) + capacity.measuring_seconds(plan)
    schedules = {test["name"]: chosen.of(test) for test in plan.tests}
    return schedules, seconds, sum(memory) if together else max(memory), disk


def _arm_line(experiment: Experiment, arm: Arm, host: PreparedHost) -> str:
    compiled = host.builds.get(experiment.build_name(arm))
    server = f"PostgreSQL {(compiled or host.servers[str(arm.server)]).version}"
    if compiled:
        if arm.patches:
            server += f" + {arm.patch_label}"
        server += f", build {arm.build.name if arm.build else 'def'}"
        server += " (cached)" if compiled.cached else " (to compile)"
    return f"  {arm.name}: {server}, config {arm.config_label}"


def _size(experiment: Experiment, plan: Plan) -> str:
    parts = [
        experiment.spec.data_size_text(experiment.options),
        "rounds by the pilot" if plan.sizes_itself else counted(len(plan.options.rounds), "round"),
        f"clients: {', '.join(map(str, plan.options.clients))}",
    ]
    return ", ".join(filter(None, parts))


def _time(experiment: Experiment, host: PreparedHost, seconds: float) -> str:
    options = experiment.options
    if options.transactions and not options.budget:
        return "depends on how fast the servers run --transactions"
    if options.precision and not options.budget:
        return "depends on the noise that the pilot finds; --budget sets a limit"
    unknown = []
    if not all(build.cached for build in host.builds.values()):
        unknown.append("compiling")
    if options.setup:
        unknown.append("the setup")
    text = f"about {duration(options.budget or seconds)}"
    return f"{text}, and that of {' and '.join(unknown)}" if unknown else text


def _describe_plan(experiment: Experiment, plan: Plan) -> str:
    schedules, seconds, memory, disk = _estimate(plan)
    host = plan.host
    lines = ["Arms", *(_arm_line(experiment, arm, host) for arm in experiment.arms)]
    if host.packages:
        lines += ["", f"To install: {', '.join(host.packages)}"]
    lines += ["", f"{counted(len(plan.tests), 'test')} of {experiment.options.suite}"]
    for test in sorted(plan.tests, key=lambda test: test.position):
        lines.append(f"  {test.name:<36}{test.group:<11}{schedules[test.name]}")
    lines += [
        "",
        f"Size:    {_size(experiment, plan)}",
        f"Time:    {_time(experiment, host, seconds)}",
        f"Memory:  up to {size_text(memory)} of {size_text(host.memory_bytes)}",
        f"Disk:    about {size_text(disk)} of {size_text(host.free_disk_bytes)} free",
    ]
    return "\n".join(lines)


def describe(access: Access, experiment: Experiment) -> str:
    """Return what the experiment would do on each host, without changing any."""
    with Ansible(access) as ansible, deferred_interrupts(may_leave=False) as interrupts:
        shares, _ = prepare(ansible, experiment, interrupts, dry_run=True)
    parts = []
    for share in shares:
        name = share.plan.host.name
        if access.inventory:
            parts.append(f"On {name}")
        try:
            parts.append(_describe_plan(experiment, share.plan))
        except InputError as error:
            raise ansible.name_host(name, error) from None
    return "\n\n".join(parts)
