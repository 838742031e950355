"""This module puts PostgreSQL's versions in order."""

import re


def version_order(version: str) -> tuple[list[int], bool, str]:
    """Return a key for sorting, by which 19devel and 19beta1 come before 19.0."""
    numbers, rest = re.split(r"(?=[^\d.]|$)", version, maxsplit=1)
    return [int(part) for part in numbers.split(".") if part], rest != "devel", rest
