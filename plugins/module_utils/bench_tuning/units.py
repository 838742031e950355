"""This module notes which units were active before the role's tasks quiet them."""

import os
from collections.abc import Collection
from dataclasses import dataclass

from ..bench_common import programs
from .places import Places
from .record import load

_UNIT_FOLDERS = ("etc", "run", "usr/local/lib", "usr/lib", "lib")


@dataclass(frozen=True)
class UnitWork:
    """UnitWork lists the units that the tasks have to deal with."""

    to_quiet: list[str]
    to_stop: list[str]
    to_release: list[str]
    to_start: list[str]


def _is_installed(places: Places, unit: str) -> bool:
    paths = (places.root / folder / "systemd/system" / unit for folder in _UNIT_FOLDERS)
    return any(map(os.path.lexists, paths))


def _having(places: Places, units: list[str], name: str, value: str) -> list[str]:
    """Return those of the units that have this value of a property."""
    if not (units and places.may_call_systemd):
        return []
    said = programs.run("systemctl", "show", f"--property={name}", "--value", "--", *units)
    values = programs.text(said).split()
    return [unit for unit, found in zip(units, values, strict=True) if found == value]


def plan_units(
    places: Places, quiet: list[str], *, forget: Collection[str] = (), pretend: bool
) -> UnitWork:
    """Record the units to quiet, drop those that have been put back, and return what is to do."""
    record = load(places)
    for unit in forget:
        record.units.pop(unit, None)
    installed = [unit for unit in quiet if places.has_systemd and _is_installed(places, unit)]
    active = _having(places, installed, "ActiveState", "active")
    for unit in installed:
        record.units.setdefault(unit, unit in active)
    record.save(places, pretend=pretend)
    released = [unit for unit in record.units if unit not in installed]
    # A unit that has been masked or removed since cannot start.
    due = _having(places, [unit for unit in released if record.units[unit]], "LoadState", "loaded")
    return UnitWork(installed, active, released, due)
