"""pgbenchctl provision"""

from typing import Any

from pgbenchctl.cli import INTERRUPTED
from pgbenchctl.control.interrupts import deferred_interrupts
from pgbenchctl.control.messages import announce, say, show_error
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.model.errors import InputError
from pgbenchctl.wording import counted


def _changes(results: list[tuple[str, dict[str, Any]]]) -> list[str]:
    found: list[str] = []
    for task, result in results:
        if result.get("changed"):
            found += result.get("changes") or [task[0].lower() + task[1:]]
    return list(dict.fromkeys(found))


def run(flags: dict[str, Any]) -> int:
    if not flags.get("inventory"):
        raise InputError(
            "provision changes the hosts' packages, disks and kernel settings, so it needs to be "
            "told which",
            "add -i INVENTORY; docs/hosts.md has an example",
        )
    check, playbook = flags.get("check", False), "restore" if flags.get("restore") else "provision"
    with (
        Ansible(Access.from_flags(flags)) as ansible,
        deferred_interrupts(own_hosts=True) as interrupts,
        Display() as display,
    ):
        try:
            outcome = ansible.play(
                playbook, {}, check=check, on_task=display.show_task, cancelled=interrupts.any
            )
        except CancelledError:
            say("Interrupted. Run it again to finish.")
            return INTERRUPTED
    for host in sorted(outcome.told.keys() | outcome.errors.keys()):
        results = outcome.results[host]
        announce(f"{host}: {text}" for _, each in results for text in each.get("notices", []))
        if changes := _changes(results):
            print(f"{host}: {counted(len(changes), 'change')}{' would be made' * check}")
            print("".join(f"  {change}\n" for change in changes), end="", flush=True)
        elif host in outcome.told:
            print(f"{host}: nothing to change", flush=True)
        if host in outcome.errors:
            show_error(ansible.named(host, outcome.errors[host]))
    return max((error.exit_status for error in outcome.errors.values()), default=0)
