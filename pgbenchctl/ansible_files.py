"""This module finds the playbooks, roles and inventory, in a wheel or in a checkout."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_ansible" if (_PACKAGE / "_ansible").is_dir() else _PACKAGE.parent


@cache
def _variables(role: str) -> dict[str, Any]:
    variables: dict[str, Any] = yaml.safe_load(
        (ROOT / "roles" / role / "vars/main.yml").read_bytes()
    )
    return variables


def preset_names(role: str) -> tuple[str, ...]:
    """Return the names of the presets that a role defines, such as pg_config's a1 and a2."""
    return tuple(_variables(role)[f"__{role}_presets"])


def preset_settings(name: str) -> dict[str, str]:
    """Return a config preset's settings, before the host has fitted their sizes."""
    variables = _variables("pg_config")
    settings: dict[str, str] = {}
    for layer in variables["__pg_config_presets"][name]:
        # A layer that several presets share is a reference to another variable.
        settings |= variables[layer.strip("{ }")] if isinstance(layer, str) else layer
    return settings
