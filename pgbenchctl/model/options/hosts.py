"""These flags say how a command reaches its hosts, and how long it stays with a run."""

# `option` returns a dataclass field, so its default is not shared between instances.
# ruff: noqa: RUF009

from dataclasses import dataclass

from pgbenchctl.model.options.declaration import Section, Syntax, Value, option

_HOSTS = Section.HOSTS
_FILE = Value("FILE", Syntax.ANY_TEXT)


@dataclass(frozen=True, kw_only=True)
class LoginOptions:
    """Each of these is a flag of Ansible's too, and is passed on to it."""

    inventory: list[str] = option(
        [], _FILE, _HOSTS, "an inventory; only its group pgbench_hosts is touched", letter="i"
    )
    limit: str | None = option(
        None, Value("PATTERN", Syntax.ANY_TEXT), _HOSTS, "use only the hosts that match", letter="l"
    )
    user: str | None = option(
        None, Value("NAME", Syntax.ANY_TEXT), _HOSTS, "the account that logs in", letter="u"
    )
    private_key: str | None = option(None, _FILE, _HOSTS, "the SSH key")
    ask_pass: bool = option(False, None, _HOSTS, "ask for the SSH password", letter="k")
    ask_become_pass: bool = option(False, None, _HOSTS, "ask for sudo's password", letter="K")
    become_password_file: str | None = option(None, _FILE, _HOSTS, "read sudo's password from here")
    extra_vars: list[str] = option(
        [], Value("VARS", Syntax.ANY_TEXT), _HOSTS, "NAME=VALUE or @FILE", letter="e"
    )
    ask_vault_pass: bool = option(False, None, _HOSTS, "ask for the vault's password", letter="J")
    vault_password_file: list[str] = option([], _FILE, _HOSTS, "a file with the vault's password")
    vault_id: list[str] = option([], Value("ID", Syntax.ANY_TEXT), _HOSTS, "a vault identity")
    verbose: int = option(0, None, _HOSTS, "show Ansible's output", letter="v")


@dataclass(frozen=True, kw_only=True)
class FollowOptions:
    detach: bool = option(False, None, _HOSTS, "return once it runs, and print the run directory")
    wait_for_host: float | None = option(
        None,
        Value("S", Syntax.SECONDS, least=0, hint="write a time such as 3600 or 1h"),
        _HOSTS,
        "how long to try a host that is lost (default 600)",
    )
