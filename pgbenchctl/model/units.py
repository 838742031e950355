"""This module reads and writes sizes and times, in the units that PostgreSQL uses."""

import re

KB = 2**10
MB = 2**20
GB = 2**30
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([kmgt]?)i?b?", re.IGNORECASE)
_BYTES_IN = {"": 1, "k": KB, "m": MB, "g": GB, "t": 1024 * GB}
_TIME = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|min|h|d|)")
_SECONDS_IN = {"": 1, "ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86_400}


def parse_size(text: str) -> int | None:
    """Return the bytes in a size such as 64kB or 1.5GB, or None if the text is no size."""
    found = _SIZE.fullmatch(text.strip())
    return int(float(found[1]) * _BYTES_IN[found[2].lower()]) if found else None


def parse_seconds(text: str) -> float | None:
    """Return the seconds in a setting such as 30min or 300, or None if the text is no time."""
    found = _TIME.fullmatch(text.strip())
    return float(found[1]) * _SECONDS_IN[found[2]] if found else None


def size_text(size: float) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{size / MB:.0f} MB"
