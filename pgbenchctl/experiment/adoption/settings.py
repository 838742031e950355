"""This module decides which arms take the settings that a setup gives its database."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.isolation import outward_kind
from pgbenchctl.suites.setups.model import StatedSetting
from pgbenchctl.wording import listed, printable

# In a config, `include` and its like would read a file.
_NAME = re.compile(r"(?!include(_\w+)?$)[a-z_][\w$]*(\.[a-z_][\w$]*)*", re.ASCII)
# No config can have these. A script can use SET ROLE.
_CHOOSE_A_ROLE = ("role", "session_authorization")


@dataclass
class Choice:
    kept: dict[str, StatedSetting] = field(default_factory=dict)
    # By name, this is why a setting is left out.
    left_out: dict[str, str] = field(default_factory=dict)


def _why_left_out(setting: StatedSetting) -> str | None:
    if not _NAME.fullmatch(setting.name):
        return "no such setting"
    if setting.name in _CHOOSE_A_ROLE:
        return "roles"
    # A config's schemas do not exist on a bench server, but those of a setup do.
    return None if setting.name == "search_path" else outward_kind(setting.name, setting.value)


def choose(stated: Iterable[StatedSetting]) -> Choice:
    """Return one value for each name. As in PostgreSQL, a role's beats the database's."""
    choice = Choice()
    of_roles: dict[str, list[StatedSetting]] = {}
    for setting in stated:
        if reason := _why_left_out(setting):
            choice.left_out[setting.name] = reason
        elif setting.role:
            of_roles.setdefault(setting.name, []).append(setting)
        else:
            choice.kept[setting.name] = setting
    for name, settings in of_roles.items():
        if len({setting.value for setting in settings}) == 1:
            choice.kept[name] = settings[0]
        else:
            roles = listed(str(setting.role) for setting in settings)
            choice.left_out[f"{name} of {roles}"] = "the roles disagree"
    return choice


def _is_overruled(name: str, arm: Arm, arms: list[Arm]) -> bool:
    if name in arm.shared_settings or name in arm.own_settings:
        return True
    # A database's setting beats postgresql.conf, unless it is one that the configs are compared by.
    in_configs = [other.config.settings.get(name) for other in arms]
    values = {setting.value if setting else None for setting in in_configs}
    return name in arm.config.settings and len(values) > 1


def adopted(choice: Choice, arm: Arm, arms: list[Arm]) -> dict[str, StatedSetting]:
    return {
        name: setting for name, setting in choice.kept.items() if not _is_overruled(name, arm, arms)
    }


def _spelled(setting: StatedSetting) -> str:
    # An application may keep something private in a setting of its own.
    text = setting.name if "." in setting.name else f"{setting.name} = {setting.value}"
    return printable(f"{text} (of the role {setting.role})" if setting.role else text)


def sentences(choice: Choice, by_arm: dict[str, dict[str, StatedSetting]]) -> Iterator[str]:
    used = {name: setting for settings in by_arm.values() for name, setting in settings.items()}
    if used:
        files = listed(setting.origin.partition(", line")[0] for setting in used.values())
        yield f"Adopted from {files}: {'; '.join(map(_spelled, used.values()))}."
    for name in choice.kept:
        if arms := [arm for arm, settings in by_arm.items() if name not in settings]:
            which = "every server" if len(arms) == len(by_arm) else listed(arms)
            yield f"On {which}, the config's {name} wins over the setup's."
    if choice.left_out:
        reasons = (f"{name} ({reason})" for name, reason in choice.left_out.items())
        yield f"Left out of the setup's settings: {printable('; '.join(reasons))}."
