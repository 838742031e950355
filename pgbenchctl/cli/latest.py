"""Wherever a run is named, `latest` stands for the newest one in ./pgbenchctl-runs."""

import os

from pgbenchctl.control.messages import mention

_LATEST = "latest"
# These flags name a run, or several.
_KEYS = ("run", "extend", "paths", "file")


def _found(name: object) -> object:
    # A directory or link of that name has always meant itself.
    if name != _LATEST or os.path.lexists(_LATEST):
        return name
    # Most commands need no catalogue, and --help must stay quick.
    from pgbenchctl.results.catalogue import latest_sweep

    path = latest_sweep()
    mention(f"The latest run is {path}.")
    return str(path)


def with_latest_found(flags: dict[str, object]) -> dict[str, object]:
    found = dict(flags)
    for key in flags.keys() & _KEYS:
        value = flags[key]
        found[key] = list(map(_found, value)) if isinstance(value, list) else _found(value)
    return found
