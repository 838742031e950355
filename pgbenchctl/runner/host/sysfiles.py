"""The kernel's small files, which any host may lack."""

from __future__ import annotations

import re
from pathlib import Path


def read(path: str | Path) -> str | None:
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return None


def first(pattern: str, path: str | Path) -> str | None:
    found = re.search(pattern, read(path) or "", re.MULTILINE)
    return found[1] if found else None


def chosen(path: str | Path) -> str | None:
    """The value, or the one in brackets where the file lists all that it can take."""
    return first(r"\[(\w+)]", path) or read(path)
