"""The options of a sweep. Flags and experiment keys both arrive here as text."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pgbenchctl.experiment.pgconf import INCLUDES, NAME, unquote
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.suites import insert, pgbench, sysbench

SUITES = (*sysbench.SUITES, *insert.SUITES, pgbench.BUILT_IN, pgbench.OWN)
SMALLEST_MEMORY_LIMIT = 192 * 2**20
# Only `report` and `compare` make these.
FILE_FORMATS = ("html", "xlsx")
_SMALLEST_BUDGET = 30
M = TypeVar("M", bound=BaseModel)
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}


def _count(value: Any) -> Any:
    """Also 1_000_000, 1,000,000 and 1M."""
    found = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d[\d_]*)\s*([km]?)", str(value).strip().lower())
    return int(re.sub("[,_]", "", found[1])) * _MULTIPLES[found[2]] if found else value


def _size(value: Any) -> int:
    """Bytes, or with a unit as Postgres writes it."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?b?)?", str(value).strip().lower())
    size = int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0
    if not SMALLEST_MEMORY_LIMIT <= size < 2**60:
        raise ValueError(f"write a size of {SMALLEST_MEMORY_LIMIT >> 20}MB or more, such as 1GB")
    return size


def _duration(value: Any) -> float:
    """90s, 20m or 1h30m. A bare number is seconds, as in our other options."""
    text = re.sub(r"\s", "", str(value).lower())
    number = r"(\d*\.?\d+)"
    found = re.fullmatch(rf"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", text)
    parts = zip(found.groups() if found else (), (3600, 60, 1), strict=False)
    seconds = sum(float(part) * unit for part, unit in parts if part)
    if seconds < _SMALLEST_BUDGET:
        raise ValueError(f"write a time of {_SMALLEST_BUDGET}s or more, such as 20m or 1h30m")
    return seconds


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _share(value: Any) -> Any:
    """2% or 0.02. A bare 2 is refused by the field's limit, not guessed at."""
    found = re.fullmatch(r"\s*±?(\d*\.?\d+)\s*%\s*", str(value))
    return float(found[1]) / 100 if found else value


def _assignments(value: Any) -> list[tuple[str, str]]:
    """NAME=VALUE items, or a mapping from names to one value or several."""
    if isinstance(value, dict):
        pairs = [(name, each) for name, values in value.items() for each in _listed(values)]
    else:
        pairs = []
        for item in _listed(value):
            if isinstance(item, dict):
                pairs += _assignments(item)
            elif isinstance(item, str) and "=" in item:
                name, _, text = item.partition("=")
                pairs.append((name, unquote(text.strip())))
            else:
                raise ValueError("write each as NAME=VALUE, such as work_mem=64MB")
    for name, text in pairs:
        if not re.fullmatch(NAME, name.strip()) or name.strip().lower() in INCLUDES:
            raise ValueError(f"{name!r} is not the name of a setting")
        if not isinstance(text, str) or "\0" in text:
            raise ValueError(f"the value of {name} must be plain text")
    return [(name.strip().lower(), text) for name, text in pairs]


def _one_value_each(value: Any) -> list[tuple[str, str]]:
    pairs = _assignments(value)
    for name, text in pairs:
        if dict(pairs)[name] != text:
            raise ValueError(f"{name} is given two values; to compare them, use vary")
    return pairs


def _definitions(value: Any) -> list[tuple[str, str]]:
    items = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else _listed(value)
    found = [re.fullmatch(r"\s*([^\W\d]\w*)\s*=([^\0]*)", str(item)) for item in items]
    if not all(found):
        raise ValueError("write each as NAME=VALUE, such as width=100")
    return [(each[1], each[2]) for each in found if each]


def _preset_alone(value: Any) -> Any:
    return {"preset": value} if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_count), Field(ge=1, le=2**30)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Text = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]+$")]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Assignments = Annotated[list[tuple[str, str]], BeforeValidator(_assignments)]
Settings = Annotated[list[tuple[str, str]], BeforeValidator(_one_value_each)]
Lowered = BeforeValidator(_lowered)


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid")


class BuildOptions(_Model):
    name: Text | None = None
    preset: Text | None = None
    cflags: Text | None = None
    ldflags: Text | None = None
    cc: Text | None = None
    configure_args: Text | None = None


BuildOrName = Annotated[BuildOptions, BeforeValidator(_preset_alone)]


class ArmOptions(_Model):
    server: Text
    name: Text | None = None
    build: BuildOrName | None = None
    patches: Texts = []
    config: Text | None = None
    set: Settings = []
    initdb_args: str | None = None


class ReportOptions(_Model):
    format: Annotated[
        Literal["text", "markdown", "json", "csv", "published", "html", "xlsx"], Lowered
    ] = "text"
    hardware: bool = False
    base: Text | None = None
    within: Annotated[Literal["build", "config"] | None, Lowered] = None
    margin: Annotated[float, BeforeValidator(_share), Field(gt=0, lt=0.5)] = 0.02
    fail_below: Annotated[float, Field(gt=0, le=1)] | None = None


class SweepOptions(ReportOptions):
    servers: Texts = []
    arms: list[ArmOptions] = []
    build: Annotated[list[BuildOrName], BeforeValidator(_listed)] = []
    cflags: Texts = []
    cc: Texts = []
    ldflags: Text | None = None
    configure_args: Text | None = None
    patch: Texts = []
    relink: bool = True
    mirror: Text | None = None
    config: Texts = []
    set: Settings = []
    vary: Assignments = []
    initdb_args: str = ""
    suite: Annotated[str, Lowered, Field(pattern=f"^({'|'.join(SUITES)})$")] = "sysbench32"
    script: Texts = []
    setup: Texts = []
    data: Texts = []
    define: Annotated[list[tuple[str, str]], BeforeValidator(_definitions)] = []
    scale: Annotated[Count, Field(le=100_000)] | None = None
    max_tries: Annotated[Count, Field(le=1_000_000)] = 1
    tests: Texts = []
    profile: Annotated[Literal["smoke", "quick", "thorough", "published"], Lowered] = "quick"
    rows: Annotated[Count, Field(ge=100)] | None = None
    churn_rows: Annotated[Count, Field(ge=100)] | None = None
    rate: Annotated[list[Count], BeforeValidator(_listed)] = []
    memory_limit: Annotated[int, BeforeValidator(_size)] | None = None
    tables: Annotated[Count, Field(le=1000)] = 1
    clients: Annotated[list[Count], BeforeValidator(_listed), Field(min_length=1)] = [1]
    rounds: Annotated[Count, Field(le=9999)] | None = None
    precision: Annotated[float, BeforeValidator(_share), Field(ge=0.0005, lt=0.5)] | None = None
    budget: Annotated[float, BeforeValidator(_duration), Field(le=10**8)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    seconds: Seconds | None = None
    write_seconds: Seconds | None = None
    transactions: Count | None = None
    slice_ms: Annotated[float, Field(ge=0.1, le=10_000)] | None = None
    primary_key: bool = True
    prepared: bool = True
    engine: Annotated[Literal["native", "sysbench", "pgbench", "insert"], Lowered] = "native"
    sysbench: Text | None = None
    schedule: Annotated[Literal["auto", "interleaved", "serial"], Lowered] = "auto"
    out: Text | None = None
    work_dir: Text | None = None
    inventory: Texts = []
    limit: Text | None = None
    user: Text | None = None


# The place in the input that set a key, by the key's path: a flag, or a file and line.
Origins = dict[tuple[str | int, ...], str]

_HINTS = {
    "suite": f"choose from {', '.join(SUITES)}",
    "margin": "write a share such as 2% or 0.02",
    "precision": "write a share such as 1% or 0.01",
    "fail_below": "write a ratio such as 0.95",
}


def origin_of(origins: Origins, *path: str | int) -> str:
    return next((origins[path[:n]] for n in range(len(path), 0, -1) if path[:n] in origins), "")


def _refusal(model: type[BaseModel], error: ValidationError, origins: Origins) -> InputError:
    problems = error.errors()
    problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
    path = problem["loc"]
    key = next(part for part in reversed(path) if isinstance(part, str))
    origin = origin_of(origins, *path)
    if problem["type"] == "extra_forbidden":
        nested = BuildOptions if "build" in path[:-1] else ArmOptions
        known = (nested if len(path) > 1 else model).model_fields
        return InputError(f"{origin}: unknown key {key}", suggest(key, known))
    where = origin if origin.startswith("-") else f"{origin}: {key}"
    if problem["type"] == "missing":
        return InputError(f"{where} is missing")
    if problem["type"] == "value_error":
        return InputError(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
    reason = problem["msg"].replace("Input", "it", 1).partition(", unable to")[0]
    if problem["type"] == "string_pattern_mismatch":
        reason = "it is unknown" if key == "suite" else "it should be one line of text"
    elif problem["type"] == "model_type" and key == "build":
        reason = "a build should be a name or a mapping, such as {cflags: -O3}"
    elif problem["type"] == "model_type":
        reason = "each arm should be a mapping, such as {server: 18.4}"
    return InputError(f"{where}: cannot use {problem['input']!r}: {reason}", _HINTS.get(key))


def flag_origins(flags: dict[str, Any]) -> Origins:
    return {(key,): "--" + key.replace("_", "-") for key in flags}


def refuse_file_format(options: ReportOptions, origin: str = "--format") -> None:
    if (name := options.format) in FILE_FORMATS:
        command = f"`pgbenchctl report RUN -o FILE.{name}`"
        hint = f"{command} writes it" if name == "xlsx" else "every run writes RUN/report.html"
        raise InputError(
            f"{origin}: only report and compare make {name}", f"leave the format out: {hint}"
        )


def parse_sweep_options(values: dict[str, Any], origins: Origins) -> SweepOptions:
    try:
        options = SweepOptions(**values)
    except ValidationError as error:
        raise _refusal(SweepOptions, error, origins) from None
    refuse_file_format(options, origin_of(origins, "format"))
    return options


def parse_flags(model: type[M], flags: dict[str, Any]) -> M:
    try:
        return model(**flags)
    except ValidationError as error:
        raise _refusal(model, error, flag_origins(flags)) from None


def parse_report_options(flags: dict[str, Any]) -> ReportOptions:
    return parse_flags(ReportOptions, flags)
