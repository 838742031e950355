"""This module reads the kernel's small files, any of which a host may lack."""

import re
from pathlib import Path


def read(path: str | Path) -> str | None:
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return None


def first(pattern: str, path: str | Path) -> str | None:
    """Return the group of the pattern's first match in the file."""
    found = re.search(pattern, read(path) or "", re.MULTILINE)
    return found[1] if found else None


def chosen(path: str | Path) -> str | None:
    """Return the file's value, which is the one in brackets if it lists all choices."""
    return first(r"\[(\w+)]", path) or read(path)
