"""This module reads an experiment file, and combines it with the flags that override it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.engines import specs_for
from pgbenchctl.experiment.validation import parse_options, refuse_file_format
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import Assignments, SweepOptions
from pgbenchctl.model.options.conflicts import contradictions, repeated_names
from pgbenchctl.model.options.declaration import declared, flag_of
from pgbenchctl.model.options.request import (
    PRESET_SIZES,
    REPEATED_FLAGS,
    STORED_FILE_HEADER,
    KeyPath,
    Origins,
    Request,
)
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.textfile import read_text

# By its text, this has the node of each key of a mapping, and that of its value.
_Entries = dict[str, tuple[yaml.Node, yaml.Node]]

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 6
_MOST_MERGES_IN_A_CHAIN = 70
_LARGEST_BYTES = 2**20
# The largest experiment is well within these. The parser needs a second for 20,000 values.
_MOST_WRITTEN_VALUES = 15_000
_MOST_EXPANDED_VALUES = 50_000


class _Loader(yaml.SafeLoader):
    """A _Loader gives up on a file with too many values, rather than take minutes over it."""

    values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.values += 1
        if self.values > _MOST_WRITTEN_VALUES:
            raise OverflowError
        return super().compose_node(parent, index)


class _Reader:
    """A _Reader keeps every scalar as text, so that 17.10 stays 17.10 and off stays off."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.origins: dict[KeyPath, str] = {}
        self._values = 0
        self._characters = 0

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _count(self, node: yaml.Node) -> None:
        """Refuse a file whose aliases multiply beyond reason."""
        self._values += 1
        self._characters += len(node.value)
        if self._values > _MOST_EXPANDED_VALUES or self._characters > 4 * _LARGEST_BYTES:
            raise InputError(
                f"{self._path} is too large once its aliases are expanded",
                "look for aliases that refer to other aliases many times",
            )

    def _key(self, node: yaml.Node, path: KeyPath) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(f"{self._place(node)}: a key should be one word")
        self._count(node)
        key = str(node.value).strip()
        # The names of pgbench's variables keep their case.
        return key if path[:1] == ("define",) else key.lower().replace("-", "_")

    def _merged(self, node: yaml.Node) -> list[yaml.Node]:
        """Return the mappings after a `<<`. One that comes later in the result wins."""
        mappings = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(mapping, yaml.MappingNode) for mapping in mappings):
            raise InputError(
                f"{self._place(node)}: << takes a mapping, or a list of mappings",
                "write <<: *a, or <<: [*a, *b]",
            )
        return mappings[::-1]

    def _entries(self, node: yaml.Node, path: KeyPath, merges: int = 0) -> _Entries:
        """Return a mapping's entries. As in YAML, its own beat those that it merges."""
        self._count(node)
        if merges > _MOST_MERGES_IN_A_CHAIN:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        merged: _Entries = {}
        own: _Entries = {}
        for key_node, value_node in node.value:
            if key_node.tag == _MERGE:
                for mapping in self._merged(value_node):
                    merged |= self._entries(mapping, path, merges + 1)
                continue
            key = self._key(key_node, path)
            if key in own:
                raise InputError(
                    f"{self._place(key_node)}: {key} is given twice",
                    "give it once; several values go in a list, as in [a, b]",
                )
            own[key] = key_node, value_node
        return merged | own

    def convert(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count(node)
        if path:
            self.origins.setdefault(path, self._place(node))
        if len(path) > _DEEPEST:
            raise InputError(f"{self._place(node)}: this is nested too deeply")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index)) for index, item in enumerate(node.value)]
        values = {}
        for key, (key_node, value_node) in self._entries(node, path).items():
            self.origins[(*path, key)] = self._place(key_node)
            # An option left empty takes its default. A setting left empty is the empty string.
            if value_node.tag != _NULL or {"set", "vary"} & set(path):
                values[key] = self.convert(value_node, (*path, key))
        return values


def _parse(text: str, path: Path) -> tuple[dict[str, object], Origins]:
    try:
        root = yaml.compose(text, _Loader)
    except OverflowError:
        problem = f"it has more than {_MOST_WRITTEN_VALUES:,} values"
        raise InputError(f"{path} is too large for an experiment file: {problem}") from None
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


def gather(flags: Mapping[str, object], file: Path | None) -> Request:
    """Return the options of the flags and the file. A flag replaces its key, but --set adds."""
    flags = dict(flags)
    conflicts = list(narrowed(flags.pop(REPEATED_FLAGS, []), list))
    if "set" in flags:
        flags["set"], replaced = _last_values(narrowed(flags["set"], list))
        conflicts += replaced
    text = read_text(file, most_bytes=_LARGEST_BYTES) if file else ""
    in_file, file_origins = _parse(text, file) if file else ({}, Origins({}))
    sizes = _preset_sizes(in_file.pop(PRESET_SIZES, {}), file_origins)
    if "memory_limit" in flags:
        # They were fitted to another limit.
        sizes = {}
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
    request = Request(places, options, frozenset(values), file, sizes)
    conflicts += contradictions(request, file_is_stored=text.startswith(STORED_FILE_HEADER))
    warnings = [RunWarning(WarningCode.OPTIONS_CONFLICT, message) for message in conflicts]
    return replace(request, warnings=warnings)
