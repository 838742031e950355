"""This module folds the output of `perf script` into a weight for each call stack."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pgbenchctl.model.diagnostics.explain import FoldedStacks

_HEAD = re.compile(r"\s*(?P<time>\d+\.\d+):\s+(?P<period>\d+)\s+(?P<event>\S+?):(?:\w*:)?\s*$")
_FRAME = re.compile(r"\s+[0-9a-f]+ (?P<symbol>.*?) \((?P<file>[/\[].*)\)$")
# These suffixes mark the compiler's copies of a function, and the linker's stubs and versions.
_VARIANT = re.compile(r"(\.(isra|constprop|part|cold|lto_priv|llvm|localalias)\b|@).*")
_SYSTEM = re.compile(r"\[(kernel|vdso|unknown)|(libc|libm|libpthread|ld)[.-]")


def _frame(symbol: str, file: str) -> str:
    """Name a frame. One in the kernel or a system library ends with that place in brackets."""
    name = _VARIANT.sub("", symbol).replace(";", ",") or symbol
    base = file.rpartition("/")[2]
    system = _SYSTEM.match(base)
    place = "kernel" if ".ko" in base else system and (system[1] or system[2])
    if name == "[unknown]":
        name = "(unnamed)" if place else f"(unnamed in {base})"
    return f"{name} [{place}]" if place else name


def _samples(lines: Iterable[bytes]) -> Iterator[tuple[re.Match[str], list[str]]]:
    head, frames = None, list[str]()
    for raw_line in lines:
        line = raw_line.decode(errors="replace").rstrip()
        if frame := _FRAME.match(line):
            frames.append(_frame(frame["symbol"], frame["file"]))
        elif following := _HEAD.match(line):
            if head:
                yield head, frames
            head, frames = following, []
    if head:
        yield head, frames


def fold(lines: Iterable[bytes], window: tuple[float, float] | None) -> FoldedStacks:
    """Sum the samples that were taken within the window, or all if there is none."""
    weights: Counter[str] = Counter()
    count, event = 0, None
    for head, frames in _samples(lines):
        if not window or window[0] <= float(head["time"]) <= window[1]:
            count, event = count + 1, head["event"]
            weights[";".join(reversed(frames)) or "(unnamed) [unknown]"] += int(head["period"])
    return FoldedStacks(event, count, dict(weights))
