"""This module adds the flags that commands share to a parser.

Their values stay text, because they are checked together with the keys of experiment files.
"""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Collection

from pgbenchctl.model.options.declaration import Section, declared, flag_of


def add_options(parser: ArgumentParser, kind: type, without: Collection[str] = ()) -> None:
    """Add a flag for each option that a class of `model.options` declares."""
    defaults = kind()
    groups = {section: parser.add_argument_group(section) for section in Section}
    for key, option in declared(kind).items():
        if option.section is None or key in without:
            continue
        add, flag, default = (
            groups[option.section].add_argument,
            flag_of(key),
            getattr(defaults, key),
        )
        metavar, repeatable = option.value.placeholder, f"{option.help}; repeatable"
        if key == "cflags":
            # It shares one list with --build, so that the first of either is the base.
            add(flag, dest="build", type=_build, action="append", metavar=metavar, help=repeatable)
        elif isinstance(default, list):
            add(flag, action="append", metavar=metavar, help=repeatable)
        elif isinstance(default, bool):
            add(flag, action=BooleanOptionalAction if default else "store_true", help=option.help)
        else:
            add(flag, metavar=metavar, help=option.help)


def _build(cflags: str) -> dict[str, str]:
    return {"cflags": cflags}


def add_host_flags(
    parser: ArgumentParser, about: str = "as in Ansible", *, follows: bool = False
) -> None:
    """Add Ansible's flags for logging in, and more if the command follows a run to its end."""
    add = parser.add_argument_group(f"hosts, {about}").add_argument
    add(
        "-i",
        "--inventory",
        metavar="FILE",
        action="append",
        help="an inventory; only its group pgbench_hosts is touched",
    )
    add("-l", "--limit", metavar="PATTERN", help="use only the hosts that match")
    add("-u", "--user", metavar="NAME", help="the account that logs in")
    add("--private-key", metavar="FILE", help="the SSH key")
    add("-k", "--ask-pass", action="store_true", help="ask for the SSH password")
    add("-K", "--ask-become-pass", action="store_true", help="ask for sudo's password")
    add("--become-password-file", metavar="FILE", help="read sudo's password from here")
    add(
        "-e",
        "--extra-vars",
        metavar="VARS",
        action="append",
        help="NAME=VALUE or @FILE; repeatable",
    )
    add("-J", "--ask-vault-pass", action="store_true", help="ask for the vault's password")
    add(
        "--vault-password-file",
        metavar="FILE",
        action="append",
        help="read the vault's password from here",
    )
    add("--vault-id", metavar="ID", action="append", help="a vault identity; repeatable")
    add("-v", "--verbose", action="count", help="show Ansible's output; repeatable")
    if follows:
        add(
            "--detach", action="store_true", help="return once it runs, and print the run directory"
        )
        add(
            "--wait-for-host", metavar="S", help="how long to try a host that is lost (default 600)"
        )
