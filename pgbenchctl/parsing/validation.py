"""This module checks flags and the keys of experiment files, which both arrive as text.

It builds a pydantic model from the declarations in `model.options`, and words its errors.
"""

from collections.abc import Mapping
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
from pgbenchctl.model.options.declaration import Value, declared, flag_of
from pgbenchctl.model.options.request import Origins
from pgbenchctl.parsing.values import PARSERS, items_of

T = TypeVar("T")

_ONE_LINE = r"^[^\x00-\x1f\x7f]+$"


def _build(value: object) -> object:
    """Let a preset's name stand for a whole build."""
    return {"preset": value} if isinstance(value, str) else value


def _checked_type(kind: Any, value: Value) -> Any:
    """Return a declared type with the annotations that make pydantic parse and check it."""
    arguments = get_args(kind)
    if NoneType in arguments:
        return _checked_type(arguments[0], value) | None
    if get_origin(kind) is list and kind != Assignments:
        items = GenericAlias(list, _checked_type(arguments[0], value))
        length = Field(min_length=0 if value.may_be_empty_list else 1)
        return Annotated[
            items, BeforeValidator(lambda given: items_of(given, value.syntax)), length
        ]
    if kind is BuildOptions:
        return Annotated[_checked_class(kind), BeforeValidator(_build)]
    if is_dataclass(kind):
        return _checked_class(kind)
    if kind is str and value.syntax is None:
        return Annotated[str, Field(pattern=_ONE_LINE)]
    limits = Field(ge=value.least, gt=value.above, le=value.most, lt=value.below)
    if value.syntax in PARSERS:
        return Annotated[kind, BeforeValidator(PARSERS[value.syntax]), limits]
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
