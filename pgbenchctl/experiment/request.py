"""Combines an experiment file with the flags that override it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgbenchctl.experiment.options import (
    Origins,
    SweepOptions,
    flag_origins,
    origin_of,
    parse_sweep_options,
)
from pgbenchctl.experiment.yamlfile import read_experiment
from pgbenchctl.suites import sysbench

# A flag also displaces the file's keys that would otherwise outrank it.
_DISPLACES = {
    "profile": (
        "rows",
        "rounds",
        "seconds",
        "write_seconds",
        "transactions",
        "scale",
        "churn_rows",
        "precision",
        "budget",
    ),
    "rows": ("scale",),
    "precision": ("rounds",),
    "budget": ("rounds",),
    "build": ("cflags",),
    "seconds": ("transactions",),
    "write_seconds": ("transactions",),
    "servers": ("arms", "base"),
    "suite": ("engine",),
    "script": ("engine",),
    "engine": ("sysbench",),
}


@dataclass(frozen=True)
class Request:
    options: SweepOptions
    origins: Origins
    file: Path | None

    def origin(self, *path: str | int) -> str:
        return origin_of(self.origins, *path)

    def named(self, key: str) -> str:
        """Its flag; or its place in the file, which alone would not say which key it is."""
        origin = self.origin(key)
        return origin if origin.startswith("-") else f"{origin}: {key}"

    def path(self, text: str, key: str) -> Path:
        """A path in a file is relative to that file, and one in a flag to the current directory."""
        try:
            given = Path(text).expanduser()
        except RuntimeError:
            given = Path(text)
        from_file = self.file and not self.origin(key).startswith("--")
        return self.file.parent / given if self.file and from_file else given


def _displaced(flags: dict[str, Any], values: dict[str, Any]) -> set[str]:
    def word(source: dict[str, Any], key: str) -> str:
        return str(source.get(key, "")).strip().lower()

    keys = {key for flag in flags for key in _DISPLACES.get(flag, ())}
    # sysbench runs both editions, and sizes that are meant for it would keep another for days.
    if word(values, "engine") == "sysbench" and word(flags, "suite") in sysbench.SUITES:
        keys.discard("engine")
    return keys - {"sysbench"} if word(flags, "engine") == "sysbench" else keys


def gather(flags: dict[str, Any], file: Path | None) -> Request:
    values, origins = read_experiment(file) if file else ({}, {})
    file_settings = parse_sweep_options({"set": values.pop("set", [])}, origins).set
    for key in _displaced(flags, values):
        values.pop(key, None)
    origins = {
        path: place
        for path, place in origins.items()
        if not path or path[0] not in flags or path[0] == "set"
    }
    file_set_origin = origin_of(origins, "set")
    origins |= flag_origins(flags)
    options = parse_sweep_options(values | flags, origins)
    # --set adds to the file's settings instead of replacing them.
    for name, _ in file_settings:
        origins.setdefault(("set", name), file_set_origin)
    for name, _ in options.set:
        origins["set", name] = "--set"
    options.set = file_settings + options.set
    return Request(options, origins, file)
