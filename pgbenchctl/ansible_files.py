"""This module finds the playbooks, roles and inventory, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_ansible" if (_PACKAGE / "_ansible").is_dir() else _PACKAGE.parent
