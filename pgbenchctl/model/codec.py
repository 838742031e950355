"""This module turns the model's dataclasses into JSON values, and back.

It stands in for a library such as pydantic, because the runner has only the standard library.
"""

import types
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

# A field's metadata can give it another `key` in JSON, or keep it out with this.
NOT_IN_JSON = {"key": None}
# With this metadata, a field is left out while it is None.
OMITTED_IF_NONE = {"omitted_if_none": True}


class TextEnum(str, Enum):
    """A TextEnum is written as its value, like the StrEnum that Python 3.10 lacks."""

    __str__ = str.__str__


class Sparse:
    """A Sparse dataclass is written without its empty fields."""


@dataclass(frozen=True, kw_only=True)
class Echoed:
    """An Echoed dataclass is written with the keys that it was read with, in the same order.

    Reports repeat such records, and must not add defaults that an older run never stated.
    """

    read_keys: tuple[str, ...] = field(default=(), compare=False, metadata=NOT_IN_JSON)


class DecodeError(ValueError):
    """A JSON value does not fit its type. The message says where, and what was expected."""


@cache
def _json_fields(kind: Any) -> list[tuple[str, Field[object]]]:
    keyed = [(member.metadata.get("key", member.name), member) for member in fields(kind)]
    return [(key, member) for key, member in keyed if key]


def encode(value: object) -> Any:
    """Return the value as plain lists, dicts and scalars."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {encode(key): encode(item) for key, item in value.items()}
    if not is_dataclass(value):
        return value
    # Without the annotation, mypy does not accept a class as the key of a cache.
    kind: type = type(value)
    encoded = {}
    for key, member in _json_fields(kind):
        item = getattr(value, member.name)
        if item is not None or member.metadata != OMITTED_IF_NONE:
            encoded[key] = encode(item)
    if isinstance(value, Sparse):
        return {key: item for key, item in encoded.items() if item not in (None, {})}
    if isinstance(value, Echoed) and value.read_keys:
        return {key: encoded[key] for key in value.read_keys if key in encoded}
    return encoded


def decode(kind: type[T], value: object) -> T:
    """Return parsed JSON as the given type. Keys that a later release added are passed over."""
    return cast(T, _decode(kind, value, ""))


_field_types = cache(get_type_hints)


def _decode_dataclass(kind: Any, values: dict[str, object], place: str) -> object:
    decoded: dict[str, object] = {}
    for key, member in _json_fields(kind):
        inner_place = f"{place}.{key}" if place else key
        if key in values:
            member_type = _field_types(kind)[member.name]
            decoded[member.name] = _decode(member_type, values[key], inner_place)
        elif member.default is MISSING and member.default_factory is MISSING:
            raise DecodeError(f"{inner_place} is missing")
    if issubclass(kind, Echoed):
        decoded["read_keys"] = tuple(values)
    return kind(**decoded)


def _decode_union(choices: tuple[Any, ...], value: object, place: str) -> object:
    """Return the value as the first of the types that it fits."""
    if value is None and types.NoneType in choices:
        return None
    problems = []
    for choice in choices:
        try:
            return _decode(choice, value, place)
        except DecodeError as problem:
            problems.append(problem)
    raise problems[0]


def _decode(kind: Any, value: object, place: str) -> object:
    if kind is Any or type(value) is kind:
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return _decode_union(arguments, value, place)
    if origin in (list, tuple) and isinstance(value, list):
        items = enumerate(value)
        return origin(_decode(arguments[0], item, f"{place}[{index}]") for index, item in items)
    if origin is dict and isinstance(value, dict):
        return {key: _decode(arguments[1], item, f"{place}.{key}") for key, item in value.items()}
    if is_dataclass(kind) and isinstance(value, dict):
        return _decode_dataclass(kind, value, place)
    if isinstance(kind, type(Enum)) and value in list(kind):
        return kind(value)
    is_literal = origin is Literal and value in arguments
    is_whole_float = kind is float and type(value) is int
    if is_literal or is_whole_float:
        return value
    raise DecodeError(f"{place or 'its content'} cannot be {value!r:.60}")


def narrowed(value: object, kind: type[T]) -> T:
    """Return the value as the subtype that the caller knows it to be."""
    if not isinstance(value, kind):
        raise TypeError(f"{type(value).__name__} is not a {kind.__name__}")
    return value
