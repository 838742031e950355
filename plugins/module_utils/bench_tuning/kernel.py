"""This module reads and writes the kernel's files. A knob is one of them, by its relative path."""

import os
import re
from functools import cache

from .places import Places


class Kernel:
    def __init__(self, places: Places) -> None:
        self.root = places.root
        self.path = cache(places.below)

    def find(self, pattern: str) -> list[str]:
        """Return the knobs that match, and can be read now."""
        names = sorted(str(path.relative_to(self.root)) for path in self.root.glob(pattern))
        return [name for name in names if self.read(name) is not None]

    def read(self, knob: str) -> str | None:
        """Return None if it is missing, or gives an error as the policy of an offline CPU does."""
        try:
            text = self.contents(knob)
        except OSError:
            return None
        chosen = re.search(r"\[(.+?)\]", text)
        return chosen[1] if chosen else text.strip()

    def contents(self, knob: str) -> str:
        return self.path(knob).read_text()

    def write(self, knob: str, value: str) -> None:
        # The write is unbuffered, because the kernel gives its answer to this one call.
        descriptor = os.open(self.path(knob), os.O_WRONLY | os.O_TRUNC)
        try:
            os.write(descriptor, f"{value}\n".encode())
        finally:
            os.close(descriptor)

    def memory_bytes(self, field: str) -> int:
        """Return a size from meminfo, or 0."""
        found = re.search(rf"^{field}:\s*(\d+) kB", self.read("proc/meminfo") or "", re.MULTILINE)
        return int(found[1]) * 1024 if found else 0


class PretendKernel(Kernel):
    """In check mode, what is written is only remembered."""

    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self.written: dict[str, str] = {}

    def contents(self, knob: str) -> str:
        return self.written[knob] if knob in self.written else super().contents(knob)

    def write(self, knob: str, value: str) -> None:
        self.written[knob] = value
