"""`pgbenchctl clean` lists and frees the cache of servers, builds and snapshots."""

from pgbenchctl.control.messages import show_error
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.playbooks import Cache, CleanVariables
from pgbenchctl.model.codec import decode
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.model.units import size_text
from pgbenchctl.parsing.validation import parse_flags


def _print_cache(cache: Cache, title: str, dry_run: bool) -> None:
    if not cache.entries:
        print(f"{title} is {cache.directory}. It is empty.")
        return
    print(f"{title} is {cache.directory}.")
    for entry in cache.entries:
        line = f"{entry.kind:<10}{entry.name:<10}{size_text(entry.bytes):>8}  {entry.about}"
        if not entry.chosen:
            line += " (kept)"
        elif not dry_run:
            line += " (removed)"
        print(line)
    freed = size_text(sum(entry.bytes for entry in cache.entries if entry.chosen))
    print(f"Without --dry-run, this frees {freed}." if dry_run else f"Freed {freed}.")


def run(flags: dict[str, object]) -> int:
    access, dry_run = Access.of(parse_flags(LoginOptions, flags)), bool(flags.get("dry_run"))
    entries = decode(list[str], flags.get("entries", []))
    with Ansible(access) as ansible:
        outcome = ansible.play("clean_cache", CleanVariables(access.cache_dir, entries, dry_run))
    for host, cache in outcome.records(Cache).items():
        _print_cache(cache, f"The cache on {host}" if access.inventory else "The cache", dry_run)
    for host, error in outcome.errors.items():
        show_error(ansible.name_host(host, error))
    return outcome.exit_status
