"""This module finds the playbooks, roles and inventory, in a wheel or in a checkout."""

from functools import cache
from pathlib import Path

import yaml

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_ansible" if (_PACKAGE / "_ansible").is_dir() else _PACKAGE.parent


@cache
def preset_names(role: str) -> tuple[str, ...]:
    """Return the names of the presets that a role defines, such as pg_config's a1 and a2."""
    variables = yaml.safe_load((ROOT / "roles" / role / "vars/main.yml").read_bytes())
    return tuple(variables[f"__{role}_presets"])
