"""This module checks the role's variables, and gives each value one spelling."""

import math
import re
from typing import Any

from ..bench_common.errors import RefusedError
from .items import HUGE_PAGES
from .kernel import Kernel
from .places import Places

GB = 2**30
GOVERNORS = ("performance", "powersave", "schedutil", "ondemand", "conservative", "userspace")
TRANSPARENT_MODES = ("always", "madvise", "never")
YES, NO = ("true", "yes", "on"), ("false", "no", "off")
# Reserved pages are lost to everything that does not ask for them, the page cache included.
SPARE_SHARE, SPARE_BYTES = 0.1, GB
QUIET_TIMERS = "quiet_timers"

# By item, this is the value that is wished for. An item that is left alone is absent.
Wishes = dict[str, str]


def nonsense(name: str, text: str, expected: str) -> RefusedError:
    return RefusedError(
        f"bench_tuning_{name} cannot be {text!r}", f"give {expected}, or leave the variable out"
    )


def switch(name: str, text: str) -> str:
    if text not in (*YES, "1", *NO, "0"):
        raise nonsense(name, text, "true or false")
    return "on" if text in (*YES, "1") else "off"


def choice(name: str, text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise nonsense(name, text, f"one of {', '.join(choices)}")
    return text


def swappiness(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) > 200:
        raise nonsense("swappiness", text, "a whole number from 0 to 200")
    return str(int(text))


def huge_pages(text: str, kernel: Kernel) -> str:
    found = re.fullmatch(r"([0-9]{1,18})|([0-9]{1,18}(?:\.[0-9]+)?) ?([kmgt])(?:i?b)?", text)
    if not found:
        raise nonsense("huge_pages", text, "a number of pages or a size such as 24GB")
    page, memory = kernel.memory_bytes("Hugepagesize"), kernel.memory_bytes("MemTotal")
    if not page:
        # Then the kernel has no knob either, which becomes a notice.
        if kernel.find(HUGE_PAGES):
            raise RefusedError(
                f"{kernel.root / 'proc/meminfo'} does not give the size of a huge page",
                "leave bench_tuning_huge_pages out",
            )
        return text
    if found[1]:
        count = int(found[1])
    else:
        count = math.ceil(float(found[2]) * 1024 ** ("kmgt".index(found[3]) + 1) / page)
    most = max(0, int(memory - max(SPARE_BYTES, SPARE_SHARE * memory)) // page)
    if count > most:
        raise RefusedError(
            f"bench_tuning_huge_pages asks for {count * page / GB:.1f} GB, which would starve "
            f"a host with {memory / GB:.1f} GB of memory",
            f"ask for at most {most} pages, or {most * page // 2**20}MB",
        )
    return str(count)


def read_wishes(variables: dict[str, Any], places: Places) -> Wishes:
    """Return the wishes. The keys are the variables' names without the role's prefix."""
    items = {}
    for name, given in variables.items():
        # YAML's off arrives as False, and that of -e as text.
        text = "" if given is None else str(given).strip().lower()
        if not text:
            continue
        if name in ("smt", "turbo", QUIET_TIMERS):
            items[name] = switch(name, text)
        elif name == "governor":
            items[name] = choice(name, text, GOVERNORS)
        elif name == "transparent_huge_pages":
            items[name] = choice(name, "never" if text in NO else text, TRANSPARENT_MODES)
        elif name == "huge_pages":
            items[name] = huge_pages("0" if text in NO else text, Kernel(places))
        else:
            items[name] = swappiness(text)
    if items.get(QUIET_TIMERS) == "off":
        del items[QUIET_TIMERS]
    return items
