"""`pgbenchctl provision` turns bare hosts into bench hosts."""

from pgbenchctl.control.interrupts import INTERRUPTED, deferred_interrupts
from pgbenchctl.control.messages import announce, say, show_error
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.wording import counted


def run(flags: dict[str, object]) -> int:
    if not flags.get("inventory"):
        raise InputError(
            "provision changes the hosts' packages, disks and kernel settings, so it needs to be "
            "told which",
            "add -i INVENTORY; docs/hosts.md has an example",
        )
    check = bool(flags.get("check"))
    playbook = "restore" if flags.get("restore") else "provision"
    with (
        Ansible(Access.of(parse_flags(LoginOptions, flags))) as ansible,
        deferred_interrupts(remote=True) as interrupts,
        Display() as display,
    ):
        try:
            outcome = ansible.play(
                playbook, check=check, on_task=display.show, cancelled=interrupts.any
            )
        except CancelledError:
            say("Interrupted. Run it again to finish.")
            return INTERRUPTED
    for host in sorted(outcome.finished.keys() | outcome.errors.keys()):
        announce(f"{host}: {message}" for message in outcome.warnings[host])
        if changes := list(dict.fromkeys(outcome.changes[host])):
            title = f"{host}: {counted(len(changes), 'change')}"
            print(f"{title} would be made" if check else title, *changes, sep="\n  ", flush=True)
        elif host in outcome.finished:
            print(f"{host}: nothing to change", flush=True)
        if host in outcome.errors:
            show_error(ansible.name_host(host, outcome.errors[host]))
    return outcome.exit_status
