"""`pgbenchctl provision` turns bare hosts into bench hosts."""

from pgbenchctl.control.interrupts import INTERRUPTED, deferred_interrupts
from pgbenchctl.control.messages import say, show_error
from pgbenchctl.control.progress import Display
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible, CancelledError
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.wording import counted

_TAGS = ("account", "packages", "storage", "tuning")


def _tags(flags: dict[str, object]) -> list[str]:
    """Return the parts to provision. Ansible would take an unknown tag, and do nothing."""
    if "tags" not in flags:
        return []
    if flags.get("restore"):
        raise InputError("--restore undoes only the tuning, so it takes no --tags")
    tags = [tag.strip() for tag in str(flags["tags"]).split(",")]
    for tag in tags:
        if tag not in _TAGS:
            raise InputError(f"--tags: there is no tag {tag!r}", f"choose from {', '.join(_TAGS)}")
    return tags


def run(flags: dict[str, object]) -> int:
    if not flags.get("inventory"):
        raise InputError(
            "provision changes the hosts' packages, disks and kernel settings, so it needs to be "
            "told which",
            "add -i INVENTORY; docs/hosts.md has an example",
        )
    tags = _tags(flags)
    check = bool(flags.get("check"))
    playbook = "restore" if flags.get("restore") else "provision"
    with (
        Ansible(Access.of(parse_flags(LoginOptions, flags))) as ansible,
        deferred_interrupts(remote=True) as interrupts,
        Display() as display,
    ):
        try:
            outcome = ansible.play(
                playbook,
                check=check,
                tags=tags,
                on_task=display.show,
                on_warning=display.warn,
                cancelled=interrupts.any,
            )
        except CancelledError:
            say("Interrupted. Run it again to finish.")
            return INTERRUPTED
    for host in sorted(outcome.finished.keys() | outcome.errors.keys()):
        if changes := list(dict.fromkeys(outcome.changes[host])):
            title = f"{host}: {counted(len(changes), 'change')}"
            print(f"{title} would be made" if check else title, *changes, sep="\n  ", flush=True)
        elif host in outcome.finished:
            print(f"{host}: nothing to change", flush=True)
        if host in outcome.errors:
            show_error(ansible.name_host(host, outcome.errors[host]))
    return outcome.exit_status
