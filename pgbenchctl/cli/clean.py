"""pgbenchctl clean"""

from typing import Any

from pgbenchctl.control.messages import show_error
from pgbenchctl.control.variables import host_variables
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.runner.host.capacity import size_text


def _print(cache: dict[str, Any], place: str, dry_run: bool) -> None:
    entries = cache["entries"]
    print(f"The cache{place} is {cache['directory']}." + " It is empty." * (not entries))
    for each in entries:
        fate = ("" if dry_run else "removed") if each["chosen"] else "kept"
        columns = f"{each['kind']:<9}{each['name']:<10}{size_text(each['bytes']):>8}"
        print(f"{columns}  {each['about']}" + f" ({fate})" * bool(fate))
    if entries:
        freed = size_text(sum(each["bytes"] for each in entries if each["chosen"]))
        print(f"Without --dry-run, this frees {freed}." if dry_run else f"Freed {freed}.")


def run(flags: dict[str, Any]) -> int:
    dry_run, access = flags.get("dry_run", False), Access.from_flags(flags)
    variables = {"clean_entries": flags.get("entries", []), "clean_dry_run": dry_run}
    with Ansible(access) as ansible:
        outcome = ansible.play("clean_cache", host_variables(access) | variables)
    for host, told in outcome.told.items():
        _print(told["cache"], f" on {host}" * bool(access.inventory), dry_run)
    for host, error in outcome.errors.items():
        show_error(ansible.named(host, error))
    return max((error.exit_status for error in outcome.errors.values()), default=0)
