"""This module says which hosts a command may touch, and how it logs in, in Ansible's options."""

import getpass
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import StoredAccess
from pgbenchctl.model.options.declaration import flag_of
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.textfile import Encoding, decode_text, detect_encoding

_FILE_KEYS = ("inventory", "private_key", "become_password_file", "vault_password_file")
_VALUE_KEYS = (*_FILE_KEYS, "limit", "user", "vault_id", "extra_vars")
# These flags ask for a password, and Ansible then shows this prompt.
_PROMPTS = {
    "ask_pass": "SSH password",
    "ask_become_pass": "BECOME password",
    "ask_vault_pass": "Vault password",
}
_ALLOWED_WITHOUT_INVENTORY = ("extra_vars", "verbose")


def _as_list(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]


def _readable_path(key: str, text: str) -> str:
    # Unlike Path.expanduser, this leaves an unknown ~name alone.
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111
    if not os.access(path, os.R_OK):
        hint = "give a file with a group pgbench_hosts; docs/hosts.md has an example"
        raise InputError(
            f"{flag_of(key)}: cannot read {text}", hint if key == "inventory" else None
        )
    return str(path)


def _merged_values(key: str, given: list[str], stored: list[str]) -> list[str]:
    """Return an option's values. Given ones replace stored ones, except that -e adds to them."""
    if key == "extra_vars":
        return stored + [
            f"@{_readable_path(key, text[1:])}" if text.startswith("@") else text for text in given
        ]
    if key in _FILE_KEYS:
        return [_readable_path(key, text) for text in given or stored]
    return given or stored


def _without_byte_order_mark(inventory: Path, scratch: Path) -> str:
    """Return the path of the inventory, or of a copy if it has a mark that Ansible cannot read."""
    raw = inventory.read_bytes() if inventory.is_file() else b""
    if detect_encoding(raw) not in (Encoding.UTF_8_WITH_BOM, Encoding.UTF_16_WITH_BOM):
        return str(inventory)
    # The copy needs group_vars and its other neighbours beside it.
    directory = Path(tempfile.mkdtemp(dir=scratch))
    for neighbour in inventory.parent.iterdir():
        if neighbour.name != inventory.name:
            (directory / neighbour.name).symlink_to(neighbour)
    (directory / inventory.name).write_text(decode_text(raw) or "", encoding="utf-8")
    return str(directory / inventory.name)


@dataclass
class Access:
    # Without an inventory among the options, the only host is this machine.
    options: dict[str, list[str]] = field(default_factory=dict)
    # These are the keys of the passwords to ask for.
    prompts: list[str] = field(default_factory=list)
    verbosity: int = 0
    # Ansible finds its ansible.cfg, and the inventory's relative paths, from this directory.
    directory: Path = field(default_factory=Path.cwd)

    @classmethod
    def of(cls, login: LoginOptions, stored: StoredAccess | None = None) -> "Access":
        """Return the access that the flags give, on top of what an earlier command stored."""
        given = {key: value for key, value in vars(login).items() if value}
        access = cls(prompts=[key for key in _PROMPTS if key in given], verbosity=login.verbose)
        if stored and "inventory" not in given and Path(stored.directory).is_dir():
            access.directory = Path(stored.directory)
        for key in _VALUE_KEYS:
            earlier = stored.options.get(key, []) if stored else []
            if values := _merged_values(key, _as_list(given.get(key, [])), earlier):
                access.options[key] = values
        if not access.inventory:
            if useless := [key for key in given if key not in _ALLOWED_WITHOUT_INVENTORY]:
                raise InputError(f"{flag_of(useless[0])} needs an inventory", "add -i INVENTORY")
            if sys.platform != "linux":
                raise InputError(
                    "this machine cannot be the bench host, which must run Linux",
                    "run the sweep on a Linux host, with -i INVENTORY",
                )
        return access

    @property
    def inventory(self) -> list[str]:
        return self.options.get("inventory", [])

    @property
    def cache_dir(self) -> str | None:
        """The cache that the environment asks for. It applies only to this machine."""
        path = None if self.inventory else os.environ.get("PGBENCHCTL_CACHE_DIR")
        return str(Path(path).absolute()) if path else None

    def stored(self) -> StoredAccess:
        """Return what the run directory keeps. It leaves out -e's values, which may be secret."""
        files = [text for text in self.options.get("extra_vars", []) if text.startswith("@")]
        options = self.options | {"extra_vars": files}
        return StoredAccess(
            str(self.directory), {key: values for key, values in options.items() if values}
        )

    def arguments(self, scratch: Path) -> list[str]:
        """Return ansible-playbook's arguments, except --limit, which not every playbook takes."""
        inventory = [_without_byte_order_mark(Path(path), scratch) for path in self.inventory]
        words = [
            f"{flag_of(key)}={value}"
            for key, values in (self.options | {"inventory": inventory}).items()
            if key != "limit"
            for value in values
        ]
        if self.verbosity:
            words.append("-" + "v" * self.verbosity)
        return [*words, *map(flag_of, self.prompts)]

    def ask_passwords(self) -> dict[str, str]:
        """Ask once for each password, and return them by a pattern for Ansible's prompt."""
        try:
            return {
                rf"{_PROMPTS[key]}[^:\n]*:\s*$": getpass.getpass(f"{_PROMPTS[key]}: ")
                for key in self.prompts
            }
        except EOFError:
            raise InputError("no password was typed", "use a password file instead") from None
