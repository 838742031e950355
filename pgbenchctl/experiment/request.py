"""This module combines an experiment file with the flags that override it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pgbenchctl.experiment.engines import specs_for
from pgbenchctl.experiment.validation import parse_options, refuse_file_format
from pgbenchctl.experiment.yamlfile import read_experiment
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import declared, flag_of
from pgbenchctl.model.options.request import Origins, Request


def _name(values: Mapping[str, object], key: str) -> str:
    return str(values.get(key, "")).strip().lower()


def _cancelled_keys(flags: Mapping[str, object], in_file: Mapping[str, object]) -> set[str]:
    """Return the keys of the file that must give way, or they would outrank one of the flags."""
    keys = set()
    for key, option in declared(SweepOptions).items():
        # --engine does not cancel the options of the very engine that it names.
        goes_with_engine = option.only and _name(flags, "engine") in option.only.engines
        rivals = set(option.yields_to) - {"engine"} if goes_with_engine else option.yields_to
        if any(rival in flags for rival in rivals):
            keys.add(key)
    # The file's engine stays if it runs the new suite too. Its sizes were meant for that engine,
    # and could keep the suite's default engine busy for days.
    if any(spec.name == _name(in_file, "engine") for spec in specs_for(_name(flags, "suite"))[1:]):
        keys.discard("engine")
    return keys


def gather(flags: Mapping[str, object], file: Path | None) -> Request:
    """Return the options of the flags and the file. A flag replaces its key, but --set adds."""
    in_file, file_origins = read_experiment(file) if file else ({}, Origins())
    file_settings = parse_options(SweepOptions, {"set": in_file.pop("set", [])}, file_origins).set
    for key in _cancelled_keys(flags, in_file):
        in_file.pop(key, None)
    values = {**in_file, **flags}

    places = {path: place for path, place in file_origins.places.items() if path[0] not in flags}
    places |= {("set", name): file_origins.of("set", name) for name, _ in file_settings}
    places |= {(key,): flag_of(key) for key in flags}
    options = parse_options(SweepOptions, values, Origins(places))
    places |= {("set", name): "--set" for name, _ in options.set}

    origins = Origins(places)
    refuse_file_format(options, origins.of("format"))
    options = replace(options, set=file_settings + options.set)
    return Request(options, frozenset(values), origins, file)
