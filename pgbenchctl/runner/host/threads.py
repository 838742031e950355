"""This module does a round's chores for all arms at once, as far as the host has cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def for_each(chore: Callable[[T], object], items: Sequence[T]) -> None:
    """Do a chore that mostly waits. It must start no process: forks and threads do not mix."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(chore, items))
