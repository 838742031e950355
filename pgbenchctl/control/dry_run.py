"""A dry run shows the runner's own estimates, from settings that no server has read yet."""

import textwrap

from pgbenchctl.control.forecast import steady_forecast
from pgbenchctl.control.interrupts import deferred_interrupts
from pgbenchctl.control.preparation import prepare
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import Plan, PreparedHost
from pgbenchctl.model.units import size_text
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.estimate import estimate
from pgbenchctl.wording import counted, duration, listed


def _arm_line(experiment: Experiment, arm: Arm, host: PreparedHost) -> str:
    compiled = host.builds.get(experiment.build_name(arm))
    server = f"PostgreSQL {(compiled or host.servers[str(arm.server)]).version}"
    if compiled:
        if arm.patches:
            server += f" + {arm.patch_label}"
        server += f", build {arm.build.name if arm.build else 'def'}"
        server += " (cached)" if compiled.cached else " (to compile)"
    if arm.extension:
        server += f", with {arm.extension.label}"
    return f"  {arm.name}: {server}, config {arm.config_label}"


def _size(experiment: Experiment, plan: Plan) -> str:
    parts = [
        experiment.spec.data_size_text(experiment.options),
        "rounds by the pilot" if plan.sizes_itself else counted(len(plan.options.rounds), "round"),
        f"the first {plan.options.screen} a screening" if plan.options.screen else "",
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
    if experiment.pairs_to_trace:
        unknown.append("finding the reach")
    if options.setup:
        unknown.append("the setup")
    text = f"about {duration(options.budget or seconds)}"
    return f"{text}, and that of {listed(unknown)}" if unknown else text


def _describe_plan(experiment: Experiment, plan: Plan) -> str:
    needs = estimate(plan)
    host = plan.host
    lines = ["Arms", *(_arm_line(experiment, arm, host) for arm in experiment.arms)]
    if host.packages:
        lines += ["", f"To install: {', '.join(host.packages)}"]
    lines += ["", f"{counted(len(plan.tests), 'test')} of {experiment.options.suite}"]
    for test in sorted(plan.tests, key=lambda test: test.position):
        lines.append(f"  {test.name:<36}{test.group:<11}{needs.schedules.of(test)}")
    lines += [
        "",
        f"Size:    {_size(experiment, plan)}",
        f"Time:    {_time(experiment, host, needs.seconds)}",
        f"Memory:  up to {size_text(needs.memory_bytes)} of {size_text(host.memory_bytes)}",
        f"Disk:    about {size_text(needs.disk_bytes)} of {size_text(host.free_disk_bytes)} free",
    ]
    if forecast := steady_forecast(plan):
        lines += ["", textwrap.fill(forecast, 80)]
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
        except RefusedError as error:
            raise ansible.name_host(name, InputError(error.message, error.hint)) from None
    return "\n\n".join(parts)
