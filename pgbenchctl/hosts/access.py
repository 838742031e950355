"""Which hosts a command may touch, and how it logs in. The options are Ansible's."""

import codecs
import getpass
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pgbenchctl.model.errors import InputError
from pgbenchctl.textfile import decode_text

# Each key is also Ansible's flag. Those in _FILES name a file.
_FILES = ("inventory", "private_key", "become_password_file", "vault_password_file")
_VALUES = (*_FILES, "limit", "user", "vault_id", "extra_vars")
# The flag that asks for a password, and the prompt that Ansible then shows.
_PROMPTS = {
    "ask_pass": "SSH password",
    "ask_become_pass": "BECOME password",
    "ask_vault_pass": "Vault password",
}
KEYS = (*_VALUES, *_PROMPTS, "verbose")
_ALSO_WITHOUT_INVENTORY = ("extra_vars", "verbose")


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _listed(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)]


def _existing(key: str, text: str, directory: Path) -> str:
    path = directory / os.path.expanduser(text)  # noqa: PTH111 - it leaves an unknown ~name alone
    if not os.access(path, os.R_OK):
        hint = "give a file with a group pgbench_hosts; docs/hosts.md has an example"
        raise InputError(f"{_flag(key)}: cannot read {text}", hint if key == "inventory" else None)
    return str(path)


def _readable(inventory: Path, scratch: Path) -> str:
    """Ansible reads no byte order mark. A plain copy stands among links to group_vars and so on."""
    raw = inventory.read_bytes() if inventory.is_file() else b""
    if not raw.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return str(inventory)
    directory = Path(tempfile.mkdtemp(dir=scratch))
    for neighbour in (each for each in inventory.parent.iterdir() if each.name != inventory.name):
        (directory / neighbour.name).symlink_to(neighbour)
    (directory / inventory.name).write_text(decode_text(raw) or "", encoding="utf-8")
    return str(directory / inventory.name)


@dataclass
class Access:
    # By key. With no inventory, the only host is this machine.
    options: dict[str, list[str]] = field(default_factory=dict)
    asked: list[str] = field(default_factory=list)
    verbosity: int = 0
    # What relative paths in the inventory, and an ansible.cfg, are found from.
    directory: Path = field(default_factory=Path.cwd)

    @classmethod
    def from_flags(cls, flags: dict[str, Any], stored: dict[str, Any] | None = None) -> "Access":
        """`stored` is what an earlier command used. A flag replaces its value, but -e adds."""
        given = {key: flags[key] for key in KEYS if flags.get(key)}
        access = cls(asked=[key for key in _PROMPTS if key in given])
        access.verbosity = given.get("verbose", 0)
        if stored and "inventory" not in given and Path(stored["directory"]).is_dir():
            access.directory = Path(stored["directory"])
        for key in _VALUES:
            ours = _listed(given.get(key, []))
            earlier = stored["options"].get(key, []) if stored else []
            if key == "extra_vars":
                ours = [
                    f"@{_existing(key, e[1:], Path.cwd())}" if e[:1] == "@" else e for e in ours
                ]
                ours = earlier + ours
            if values := ours or earlier:
                files = key in _FILES
                access.options[key] = [
                    _existing(key, v, Path.cwd()) if files else v for v in values
                ]
        if not access.inventory:
            if idle := [key for key in given if key not in _ALSO_WITHOUT_INVENTORY]:
                raise InputError(f"{_flag(idle[0])} needs an inventory", "add -i INVENTORY")
            if sys.platform != "linux":
                raise InputError(
                    "this machine cannot be the bench host, which must run Linux",
                    "run the sweep on a Linux host, with -i INVENTORY",
                )
        return access

    @property
    def inventory(self) -> list[str]:
        return self.options.get("inventory", [])

    def stored(self) -> dict[str, Any]:
        """For the run directory, so without values given by -e, which may be secrets."""
        files = [each for each in self.options.get("extra_vars", []) if each.startswith("@")]
        options = {
            key: value for key, value in (self.options | {"extra_vars": files}).items() if value
        }
        return {"directory": str(self.directory), "options": options}

    def arguments(self, scratch: Path) -> list[str]:
        """But for the limit, which each playbook narrows."""
        readable = [_readable(Path(each), scratch) for each in self.inventory]
        words = [
            f"{_flag(key)}={value}"
            for key, values in (self.options | {"inventory": readable}).items()
            if key != "limit"
            for value in values
        ]
        return [*words, *map(_flag, self.asked), *["-v"] * self.verbosity]

    def ask_passwords(self) -> dict[str, str]:
        """By a pattern for Ansible's prompt. We ask once, and Ansible in every playbook."""
        try:
            return {
                rf"{_PROMPTS[key]}[^:\n]*:\s*$": getpass.getpass(f"{_PROMPTS[key]}: ")
                for key in self.asked
            }
        except EOFError:
            raise InputError("no password was typed", "use a password file instead") from None
