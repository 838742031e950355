"""These types hold what --each-setting found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SettingEffect:
    setting: str
    # This arm has the setting changed alone, from the base's value to its own.
    arm: str
    base_value: str | None
    value: str | None
    # It is slower or faster in these tests.
    changed: list[str]


@dataclass(frozen=True)
class Attribution:
    """An Attribution is what --each-setting found of the difference between an arm and its base."""

    arm: str
    base: str
    settings: list[SettingEffect]
    # In these tests, the settings that made a difference alone do not come to the whole one.
    unexplained: list[str]
    # These differ too, as a result of the others, and have no arm.
    untried: list[str]
