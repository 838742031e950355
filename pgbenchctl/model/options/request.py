"""A request holds the options that a user gave, and remembers where each one came from."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.model.options import Assignments, SweepOptions
from pgbenchctl.model.warning import RunWarning

# This leads to a value through nested keys and list indexes, such as ("arms", 0, "server").
KeyPath = tuple[str | int, ...]
# Under this key a run's experiment file keeps the sizes that its presets had on the host.
PRESET_SIZES = "preset_sizes"
SIZED_SETTINGS = ("shared_buffers", "max_wal_size", "min_wal_size")
# A run's experiment file has this name, and starts with these words.
EXPERIMENT_FILE = "experiment.yml"
STORED_FILE_HEADER = "# Repeat with: pgbenchctl sweep -f experiment.yml"
# Among the flags, this key has a sentence on each flag that was given twice with different values.
REPEATED_FLAGS = "repeated_flags"


@dataclass(frozen=True)
class Origins:
    """Origins says where each value was set: in a flag, or on a line of an experiment file."""

    places: dict[KeyPath, str]

    def origin(self, *path: str | int) -> str:
        """Return the place of this value, or else of the nearest one that contains it."""
        while path and path not in self.places:
            path = path[:-1]
        return self.places[path] if path else ""

    def named(self, *path: str | int) -> str:
        """Return the flag, or the place in the file together with the key."""
        origin = self.origin(*path)
        key = next(part for part in reversed(path) if isinstance(part, str))
        return origin if self.is_flag(*path) else f"{origin}: {key}"

    def is_flag(self, *path: str | int) -> bool:
        return self.origin(*path).startswith("--")


@dataclass(frozen=True)
class Request(Origins):
    options: SweepOptions
    # The user set these keys, even if only to their defaults.
    given: frozenset[str]
    file: Path | None
    # These are by the preset's name.
    preset_sizes: dict[str, Assignments] = field(default_factory=dict)
    # These say which of two options that contradict each other counts.
    warnings: list[RunWarning] = field(default_factory=list)
    # The file is a run's own, which has even the options that nobody chose.
    file_is_stored: bool = False

    def path(self, text: str, key: str) -> Path:
        """Return a path that is relative to the experiment file, unless a flag gave it."""
        # Unlike pathlib, os.path leaves an unknown ~name alone.
        path = Path(os.path.expanduser(text))  # noqa: PTH111
        return self.file.parent / path if self.file and not self.is_flag(key) else path
