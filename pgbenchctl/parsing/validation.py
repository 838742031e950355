"""This module checks flags and the keys of experiment files, which both arrive as text.

It builds a pydantic model from the declarations in `model.options`, and words its errors.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import GenericAlias, NoneType
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    create_model,
)

from pgbenchctl.model.codec import NOT_IN_JSON, narrowed
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options import ArmOptions, Assignments, BuildOptions, ReportOptions
from pgbenchctl.model.options.declaration import Syntax, Value, declared, flag_of
from pgbenchctl.model.options.request import Origins
from pgbenchctl.model.units import MB, parse_size
from pgbenchctl.parsing.pgconf import INCLUDES, NAME, unquote

T = TypeVar("T")

_SMALLEST_MEMORY_MB = 192
_SHORTEST_DURATION_SECONDS = 30
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}
_ONE_LINE = r"^[^\x00-\x1f\x7f]+$"


def _count(value: object) -> object:
    found = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d[\d_]*)\s*([km]?)", str(value).strip().lower())
    return int(re.sub("[,_]", "", found[1])) * _MULTIPLES[found[2]] if found else value


def _memory(value: object) -> int:
    size = parse_size(str(value)) or 0
    if not _SMALLEST_MEMORY_MB * MB <= size < 2**60:
        raise ValueError(f"write a size of {_SMALLEST_MEMORY_MB}MB or more, such as 1GB")
    return size


def _size(value: object) -> int:
    size = parse_size(str(value))
    if size is None or not (size == 0 or MB <= size < 2**60):
        raise ValueError("write 0, or a size of 1MB or more, such as 10GB")
    return size


def _duration(value: object) -> float:
    """Return the seconds in a duration. A bare number is seconds, as in the other options."""
    text = re.sub(r"\s", "", str(value).lower())
    number = r"(\d*\.?\d+)"
    found = re.fullmatch(rf"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", text)
    hours, minutes, seconds = map(float, found.groups("0")) if found else (0, 0, 0)
    total = hours * 3600 + minutes * 60 + seconds
    if total < _SHORTEST_DURATION_SECONDS:
        raise ValueError(
            f"write a time of {_SHORTEST_DURATION_SECONDS}s or more, such as 20m or 1h30m"
        )
    return total


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _share(value: object) -> object:
    """Return 2% as 0.02. A bare 2 is left for the option's limit to refuse, and not guessed at."""
    found = re.fullmatch(r"\s*±?(\d*\.?\d+)\s*%\s*", str(value))
    return float(found[1]) / 100 if found else value


def _setting(name: str, value: object) -> tuple[str, str]:
    lower_name = name.strip().lower()
    if not re.fullmatch(NAME, lower_name) or lower_name in INCLUDES:
        raise ValueError(f"{name!r} is not the name of a setting")
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"the value of {name} must be plain text")
    return lower_name, value


def _alternatives(value: object) -> Assignments:
    """Return the settings in NAME=VALUE items, or in mappings from names to one or more values."""
    pairs = []
    for item in _listed(value):
        if isinstance(item, dict):
            pairs += [_setting(name, text) for name in item for text in _listed(item[name])]
        elif isinstance(item, str) and "=" in item:
            name, _, text = item.partition("=")
            pairs.append(_setting(name, unquote(text.strip())))
        else:
            raise ValueError("write each as NAME=VALUE, such as work_mem=64MB")
    return pairs


def _settings(value: object) -> Assignments:
    pairs = _alternatives(value)
    last = dict(pairs)
    for name, text in pairs:
        if last[name] != text:
            raise ValueError(f"{name} is given two values; to compare them, use vary")
    return pairs


def _variables(value: object) -> Assignments:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    pairs = []
    for item in _listed(value):
        found = re.fullmatch(r"\s*([^\W\d]\w*)\s*=([^\0]*)", str(item))
        if not found:
            raise ValueError("write each as NAME=VALUE, such as width=100")
        pairs.append((found[1], found[2]))
    return pairs


def _axes(value: object) -> Assignments:
    """Return a pair of an axis and one of its values, for each value of each axis."""
    pairs = []
    for item in _listed(value):
        name, _, text = str(item).partition("=")
        for axis, given in item.items() if isinstance(item, dict) else [(name.strip(), text)]:
            texts = given.split(",") if isinstance(given, str) else _listed(given)
            values = [own.strip() if isinstance(own, str) else "" for own in texts]
            is_readable = all(own and own.isprintable() for own in values)
            if not (re.fullmatch(r"[^\W\d]\w*", axis) and values and is_readable):
                raise ValueError("write each as NAME=V1,V2, such as partitions=10,100")
            pairs += [(axis, own) for own in values]
    return list(dict.fromkeys(pairs))


def _build(value: object) -> object:
    """Let a preset's name stand for a whole build."""
    return {"preset": value} if isinstance(value, str) else value


_PARSERS: dict[Syntax | None, Callable[[object], object]] = {
    Syntax.NAME: _lowered,
    Syntax.COUNT: _count,
    Syntax.SHARE: _share,
    Syntax.MEMORY: _memory,
    Syntax.SIZE: _size,
    Syntax.DURATION: _duration,
    Syntax.SETTINGS: _settings,
    Syntax.ALTERNATIVES: _alternatives,
    Syntax.VARIABLES: _variables,
    Syntax.AXES: _axes,
}


def _checked_type(kind: Any, value: Value) -> Any:
    """Return a declared type with the annotations that make pydantic parse and check it."""
    arguments = get_args(kind)
    if NoneType in arguments:
        return _checked_type(arguments[0], value) | None
    if get_origin(kind) is list and kind != Assignments:
        items = GenericAlias(list, _checked_type(arguments[0], value))
        length = Field(min_length=0 if value.may_be_empty_list else 1)
        return Annotated[items, BeforeValidator(_listed), length]
    if kind is BuildOptions:
        return Annotated[_checked_class(kind), BeforeValidator(_build)]
    if is_dataclass(kind):
        return _checked_class(kind)
    if kind is str and value.syntax is None:
        return Annotated[str, Field(pattern=_ONE_LINE)]
    limits = Field(ge=value.least, gt=value.above, le=value.most, lt=value.below)
    if value.syntax in _PARSERS:
        return Annotated[kind, BeforeValidator(_PARSERS[value.syntax]), limits]
    return Annotated[kind, limits]


def _checked_class(kind: Any) -> Any:
    """Return a type that checks a mapping's keys, and makes the dataclass from them."""
    checks: dict[str, Any] = {}
    for member in fields(kind):
        if member.metadata != NOT_IN_JSON:
            option = member.metadata.get("option")
            required = member.default is MISSING and member.default_factory is MISSING
            checked = _checked_type(member.type, option.value if option else Value())
            checks[member.name] = checked, ... if required else None
    model = create_model(kind.__name__, __config__=ConfigDict(extra="forbid"), **checks)

    def as_dataclass(values: Any) -> object:
        return kind(**{key: getattr(values, key) for key in values.model_fields_set})

    return Annotated[model, AfterValidator(as_dataclass)]


@cache
def _validator(kind: type) -> TypeAdapter[object]:
    return TypeAdapter(_checked_class(kind))


def _refusal(kind: type, error: ValidationError, origins: Origins) -> InputError:
    """Return the first problem. An unknown key comes first, since it can explain a missing one."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = problem["loc"]
    key = next(part for part in reversed(path) if isinstance(part, str))
    where = origins.named(*path)
    match problem["type"]:
        case "extra_forbidden":
            nested = BuildOptions if "build" in path[:-1] else ArmOptions
            known = [member.name for member in fields(nested)] if path[1:] else declared(kind)
            return InputError(f"{origins.origin(*path)}: unknown key {key}", suggest(key, known))
        case "missing":
            return InputError(f"{where} is missing")
        case "value_error":
            return InputError(f"{where}: {problem['ctx']['error']}")
        case "string_pattern_mismatch":
            reason = "it should be one line of text"
        case "model_type" if key == "build":
            reason = "a build should be a name or a mapping, such as {cflags: -O3}"
        case "model_type":
            reason = "each arm should be a mapping, such as {server: 18.4}"
        case _:
            reason = problem["msg"].replace("Input", "it", 1).partition(", unable to")[0]
    option = declared(kind).get(key)
    hint = option.value.hint if option else None
    return InputError(f"{where}: cannot use {problem['input']!r}: {reason}", hint)


def parse_options(kind: type[T], values: Mapping[str, object], origins: Origins) -> T:
    """Return the values as options of this class, or refuse them and say where they were set."""
    try:
        # Without the cast, mypy does not accept a class as the key of a cache.
        return narrowed(_validator(cast(type, kind)).validate_python(values), kind)
    except ValidationError as error:
        raise _refusal(kind, error, origins) from None


def parse_flags(kind: type[T], flags: Mapping[str, object]) -> T:
    """Return the options of this class that are among the flags. Other flags are passed over."""
    own = {key: flags[key] for key in declared(kind) if key in flags}
    return parse_options(kind, own, Origins({(key,): flag_of(key) for key in own}))


def refuse_file_format(options: ReportOptions, origin: str = "--format") -> None:
    """Refuse the formats that only `report` and `compare` can write."""
    hints = {
        "html": "every run writes RUN/report.html",
        "xlsx": "`pgbenchctl report RUN -o FILE.xlsx` writes it",
    }
    if options.format in hints:
        raise InputError(
            f"{origin}: only report and compare make {options.format}",
            f"leave the format out: {hints[options.format]}",
        )
