"""This module reads an experiment file, and combines it with the flags that override it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from pgbenchctl.experiment.engines import specs_for
from pgbenchctl.experiment.validation import parse_options, refuse_file_format
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import declared, flag_of
from pgbenchctl.model.options.request import KeyPath, Origins, Request
from pgbenchctl.textfile import read_text

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 6


class _Reader:
    """A _Reader keeps every scalar as text, so that 17.10 stays 17.10 and off stays off."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.origins: dict[KeyPath, str] = {}

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def convert(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        if path:
            self.origins.setdefault(path, self._place(node))
        if depth > _DEEPEST:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [
                self.convert(item, (*path, index), depth + 1)
                for index, item in enumerate(node.value)
            ]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag == _MERGE and isinstance(value_node, yaml.MappingNode):
                merged |= self.convert(value_node, path, depth + 1)
                continue
            key = str(key_node.value).strip()
            # The names of pgbench's variables keep their case.
            key = key if path[:1] == ("define",) else key.lower().replace("-", "_")
            if key in own:
                raise InputError(
                    f"{self._place(key_node)}: {key} is given twice",
                    "give it once; several values go in a list, as in [a, b]",
                )
            self.origins[(*path, key)] = self._place(key_node)
            # An option left empty takes its default. A setting left empty is the empty string.
            if value_node.tag != _NULL or {"set", "vary"} & set(path):
                own[key] = self.convert(value_node, (*path, key), depth + 1)
        return merged | own


def _read_file(path: Path) -> tuple[dict[str, object], Origins]:
    try:
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else None
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}", hint) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path} is not an experiment file", "it needs keys, such as `servers: [17.10, 18.4]`"
        )
    reader = _Reader(path)
    return reader.convert(root, ()), Origins(reader.origins)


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
    in_file, file_origins = _read_file(file) if file else ({}, Origins({}))
    file_settings = parse_options(SweepOptions, {"set": in_file.pop("set", [])}, file_origins).set
    for key in _cancelled_keys(flags, in_file):
        in_file.pop(key, None)
    values = {**in_file, **flags}

    places = {path: place for path, place in file_origins.places.items() if path[0] not in flags}
    places |= {("set", name): file_origins.origin("set", name) for name, _ in file_settings}
    places |= {(key,): flag_of(key) for key in flags}
    options = parse_options(SweepOptions, values, Origins(places))
    places |= {("set", name): "--set" for name, _ in options.set}

    refuse_file_format(options, Origins(places).origin("format"))
    options = replace(options, set=file_settings + options.set)
    return Request(places, options, frozenset(values), file)
