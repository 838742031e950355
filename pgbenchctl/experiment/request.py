"""This module reads an experiment file, and combines it with the flags that override it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.engines import specs_for
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import Assignments, SweepOptions
from pgbenchctl.model.options.conflicts import contradictions, repeated_names
from pgbenchctl.model.options.declaration import declared, flag_of
from pgbenchctl.model.options.request import (
    PRESET_SIZES,
    REPEATED_FLAGS,
    STORED_FILE_HEADER,
    Origins,
    Request,
)
from pgbenchctl.model.suite.base import PROTOCOL
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.parsing.validation import parse_options, refuse_file_format
from pgbenchctl.parsing.values import as_list
from pgbenchctl.parsing.yamlfile import Dialect, parse_yaml
from pgbenchctl.textfile import read_text
from pgbenchctl.wording import listed

_EXPERIMENT = Dialect(
    title="an experiment file",
    example="servers: [17.10, 18.4]",
    # The largest experiment is well within these.
    most_bytes=2**20,
    most_values=15_000,
    has_own_names=lambda path: path[:1] in (("define",), ("each",)),
    # A setting left empty is the empty string.
    keeps_empty_values=lambda path: bool({"set", "vary"} & set(path)),
)
_DOUBTFUL_COUNTS = {"clients": r"\d,[1-9]\d\d", "rate": r"\d{3},[1-9]\d\d"}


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


def _preset_sizes(in_file: object, origins: Origins) -> dict[str, Assignments]:
    if not isinstance(in_file, dict) or not set(in_file) <= set(preset_names("pg_config")):
        raise InputError(
            f"{origins.named(PRESET_SIZES)}: write each preset's name with its settings",
            "for example: {default: {shared_buffers: 1GB}}",
        )
    place = Origins({("set",): origins.origin(PRESET_SIZES)})
    return {
        name: parse_options(SweepOptions, {"set": in_file[name]}, place).set for name in in_file
    }


def _last_values(texts: list[str]) -> tuple[list[str], list[str]]:
    """Return the items of --set without those that a later one replaces, and a sentence on each."""
    origins = Origins({("set",): "--set"})
    pairs = [parse_options(SweepOptions, {"set": text}, origins).set[0] for text in texts]
    kept = [
        text for text, (name, value) in zip(texts, pairs, strict=True) if dict(pairs)[name] == value
    ]
    return kept, [f"{text} To compare them, use --vary." for text in repeated_names("--set", pairs)]


def _parse_with_protocols(values: Mapping[str, object], origins: Origins) -> SweepOptions:
    """Return the options, in which several protocols have become an axis."""
    others = {key: value for key, value in values.items() if key != PROTOCOL}
    options = parse_options(SweepOptions, others, origins)
    axes = [(axis, value) for axis, value in options.each if axis != PROTOCOL]
    given = values.get(PROTOCOL) or [value for axis, value in options.each if axis == PROTOCOL]
    protocols = dict.fromkeys(
        parse_options(SweepOptions, {PROTOCOL: text}, origins).protocol
        for item in (given if isinstance(given, list) else [given])
        for text in str(item).split(",")
    )
    if len(protocols) > 1:
        axes += [(PROTOCOL, str(protocol)) for protocol in protocols]
        return replace(options, each=axes)
    return replace(options, each=axes, protocol=next(iter(protocols), None))


def _dropped_arms(arms: object, flags: Mapping[str, object], origins: Origins) -> list[str]:
    """Return a sentence on what the file's arms had of their own, if flags replace those arms."""
    entries = [entry for entry in arms if isinstance(entry, dict)] if isinstance(arms, list) else []
    # A flag is meant to replace its key.
    replaced = {"server", "name", *flags, *(["patches"] if "patch" in flags else [])}
    keys = [str(key) for entry in entries for key in entry if key not in replaced or key == "set"]
    if not keys:
        return []
    return [
        f"The servers on the command line replace the arms of {origins.origin('arms')}, and so "
        f"drop those arms' own {listed(keys)}. To keep them, change the servers in the file."
    ]


def _doubtful_counts(values: Mapping[str, object]) -> list[str]:
    """Return a sentence on each value that is read as one count, but may have been meant as two."""
    return [
        f"{text} is read as {text.replace(',', '')}. For two counts, repeat {flag_of(key)}."
        for key, pattern in _DOUBTFUL_COUNTS.items()
        for text in map(str, as_list(values.get(key, [])))
        if re.fullmatch(pattern, text)
    ]


def gather(flags: Mapping[str, object], file: Path | None) -> Request:
    """Return the options of the flags and the file. A flag replaces its key, but --set adds."""
    flags = dict(flags)
    conflicts = list(narrowed(flags.pop(REPEATED_FLAGS, []), list))
    if "set" in flags:
        flags["set"], replaced = _last_values(narrowed(flags["set"], list))
        conflicts += replaced
    text = read_text(file, most_bytes=_EXPERIMENT.most_bytes) if file else ""
    in_file, file_origins = parse_yaml(text, file, _EXPERIMENT) if file else ({}, Origins({}))
    if isinstance(in_file.get("tests"), dict):
        problem = f"{file_origins.named('tests')}: this is a suite file, not an experiment file"
        raise InputError(problem, f"give it as --suite {file}")
    sizes = _preset_sizes(in_file.pop(PRESET_SIZES, {}), file_origins)
    if "memory_limit" in flags:
        # They were fitted to another limit.
        sizes = {}
    file_settings = parse_options(SweepOptions, {"set": in_file.pop("set", [])}, file_origins).set
    if "servers" in flags:
        conflicts += _dropped_arms(in_file.get("arms"), flags, file_origins)
    for key in _cancelled_keys(flags, in_file):
        in_file.pop(key, None)
    values = {**in_file, **flags}

    places = {path: place for path, place in file_origins.places.items() if path[0] not in flags}
    places |= {("set", name): file_origins.origin("set", name) for name, _ in file_settings}
    places |= {(key,): flag_of(key) for key in flags}
    # Either key can give the axis of protocols.
    for key, other in (("each", PROTOCOL), (PROTOCOL, "each")):
        places.setdefault((key,), Origins(places).origin(other))
    options = _parse_with_protocols(values, Origins(places))
    places |= {("set", name): "--set" for name, _ in options.set}

    refuse_file_format(options, Origins(places).origin("format"))
    options = replace(options, set=file_settings + options.set)
    request = Request(places, options, frozenset(values), file, sizes)
    request = replace(request, file_is_stored=text.startswith(STORED_FILE_HEADER))
    conflicts += contradictions(request)
    conflicts += _doubtful_counts(values)
    warnings = [RunWarning(WarningCode.OPTIONS_CONFLICT, message) for message in conflicts]
    return replace(request, warnings=warnings)
