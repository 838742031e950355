"""pgbenchctl sweep --dry-run: the runner's own estimates, from settings that no server has read."""

from pathlib import Path
from typing import Any

from pgbenchctl.control.interrupts import Interrupts, deferred_interrupts
from pgbenchctl.control.messages import announce
from pgbenchctl.control.preparation import prepare
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.runner import schedule
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import capacity
from pgbenchctl.runner.plan import parse_plan
from pgbenchctl.wording import counted, duration


def describe(experiment: Experiment, host_plan: dict[str, Any]) -> str:
    plan, host = parse_plan(host_plan, Path()), host_plan["host"]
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
    options, size = experiment.options, capacity.size_text
    tables = experiment.spec.data_size_text(options)
    tables = f"{tables}, " if tables else ""
    more = ["compiling"] * any(not each["cached"] for each in host["builds"].values())
    more += ["the setup"] * bool(options.setup)

    rounds = "rounds by the pilot" if plan.sizes_itself else counted(len(plan.rounds), "round")

    lines = ["Arms"]
    for arm in experiment.arms:
        compiled = host["builds"].get(experiment.build_name(arm))
        about = f"PostgreSQL {(compiled or host['servers'][str(arm.server)])['version']}"
        if compiled:
            about += f" + {arm.patch_label}" * bool(arm.patches)
            about += f", build {arm.build.name if arm.build else 'def'}"
            about += " (cached)" if compiled["cached"] else " (to compile)"
        lines.append(f"  {arm.name}: {about}, config {arm.config_label}")
    if host["packages"]:
        lines += ["", f"To install: {', '.join(host['packages'])}"]
    lines += ["", f"{counted(len(plan.tests), 'test')} of {options.suite}"]
    for test in sorted(plan.tests, key=lambda test: test["position"]):
        lines.append(f"  {test['name']:<36}{test['group']:<11}{chosen.of(test)}")
    lines += [
        "",
        f"Size:    {tables}{rounds}, clients: {', '.join(map(str, plan.clients))}",
        "Time:    depends on how fast the servers run --transactions"
        if plan.transactions and not plan.budget
        else "Time:    depends on the noise that the pilot finds; --budget sets a limit"
        if plan.precision and not plan.budget
        else f"Time:    about {duration(options.budget or seconds)}"
        + ", and that of " * bool(more)
        + " and ".join(more),
        f"Memory:  up to {size(sum(memory) if together else max(memory))} "
        f"of {size(host['memory_bytes'])}",
        f"Disk:    about {size(disk)} of {size(host['free_disk_bytes'])} free",
    ]
    return "\n".join(lines)


def _show(ansible: Ansible, experiment: Experiment, interrupts: Interrupts) -> int:
    shares, left_out = prepare(
        ansible, experiment, dry_run=True, on_task=lambda _: None, cancelled=interrupts.any
    )
    announce([*left_out, *(text for share in shares for text in share.host["notices"])])
    described = []
    for share in shares:
        name = share.host["name"]
        try:
            text = describe(experiment, encode(share.plan(experiment)))
        except InputError as error:
            raise ansible.named(name, error) from None
        described.append(f"On {name}\n\n" * bool(ansible.access.inventory) + text)
    print("\n\n".join(described))
    return 0


def show(access: Access, experiment: Experiment) -> int:
    with Ansible(access) as ansible, deferred_interrupts(may_leave=False) as interrupts:
        try:
            return _show(ansible, experiment, interrupts)
        except CancelledError:
            raise KeyboardInterrupt from None
