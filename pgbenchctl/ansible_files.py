"""Where the playbooks, roles and inventory are: inside a wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_ansible" if (_PACKAGE / "_ansible").is_dir() else _PACKAGE.parent
