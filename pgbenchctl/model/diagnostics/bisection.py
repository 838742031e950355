"""A bisection searches a line of commits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    merge: bool = False
