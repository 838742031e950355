"""This module reads the ways in which an option's value may be written, such as 2% or 1M.

A parser returns what it cannot read as it is, for the option's type to refuse, or raises a
ValueError that says how to write it.
"""

import re
from collections.abc import Callable

from pgbenchctl.model.options import Assignments
from pgbenchctl.model.options.declaration import Syntax
from pgbenchctl.model.units import MB, parse_size
from pgbenchctl.parsing.pgconf import INCLUDES, NAME, unquote

_SMALLEST_MEMORY_MB = 192
_SHORTEST_DURATION_SECONDS = 30
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}
_THOUSANDS = r"\d{1,3}(?:,\d{3})+"
# By the syntax of a list of counts, the commas of such a text are those of one number.
_ONE_NUMBER = {Syntax.COUNT: _THOUSANDS, Syntax.CLIENTS: r"\d,\d{3}|\d{1,3},0\d\d"}


def _count(value: object) -> object:
    found = re.fullmatch(rf"({_THOUSANDS}|\d[\d_]*)\s*([km]?)", str(value).strip().lower())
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


def _seconds(value: object) -> object:
    """Return the seconds in a time such as 500ms or 1h30m. A bare number is seconds."""
    text = re.sub(r"\s", "", str(value).lower())
    number = r"(\d*\.?\d+)"
    parts = rf"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}(?:s|sec)?)?"
    if found := re.fullmatch(rf"{number}ms", text):
        return float(found[1]) / 1000
    if text and (found := re.fullmatch(parts, text)):
        hours, minutes, seconds = map(float, found.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    return value


def _duration(value: object) -> float:
    seconds = _seconds(value)
    if not isinstance(seconds, float) or seconds < _SHORTEST_DURATION_SECONDS:
        raise ValueError(
            f"write a time of {_SHORTEST_DURATION_SECONDS}s or more, such as 20m or 1h30m"
        )
    return seconds


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def items_of(value: object, syntax: Syntax | None) -> list[object]:
    """Return the items of an option that takes several. Commas may separate counts."""
    if syntax not in _ONE_NUMBER:
        return as_list(value)
    items: list[object] = []
    for item in as_list(value):
        is_one = re.fullmatch(rf"\s*({_ONE_NUMBER[syntax]})\s*[kKmM]?\s*", str(item))
        items += item.split(",") if isinstance(item, str) and not is_one else [item]
    return items


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _share(value: object) -> object:
    """Return 2% as 0.02. A bare 2 is left for the option's limit to refuse, and not guessed at."""
    found = re.fullmatch(r"\s*±?(\d*\.?\d+)\s*%\s*", str(value))
    return float(found[1]) / 100 if found else value


def _threshold(value: object) -> object:
    """Return a loss of 5% as the ratio 0.95."""
    if "%" not in str(value) or not isinstance(loss := _share(value), float):
        return value
    # Whoever writes 95% may mean either, and the wrong guess would let every loss pass.
    if loss >= 0.5:
        raise ValueError(
            f"{value} is ambiguous: write a loss under 50%, such as 5%, or a ratio such as 0.95"
        )
    return round(1 - loss, 12)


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
    for item in as_list(value):
        if isinstance(item, dict):
            pairs += [_setting(name, text) for name in item for text in as_list(item[name])]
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
    for item in as_list(value):
        found = re.fullmatch(r"\s*([^\W\d]\w*)\s*=([^\0]*)", str(item))
        if not found:
            raise ValueError("write each as NAME=VALUE, such as width=100")
        pairs.append((found[1], found[2]))
    return pairs


def _axes(value: object) -> Assignments:
    """Return a pair of an axis and one of its values, for each value of each axis."""
    pairs = []
    for item in as_list(value):
        name, _, text = str(item).partition("=")
        for axis, given in item.items() if isinstance(item, dict) else [(name.strip(), text)]:
            texts = given.split(",") if isinstance(given, str) else as_list(given)
            values = [own.strip() if isinstance(own, str) else "" for own in texts]
            is_readable = all(own and own.isprintable() for own in values)
            if not (re.fullmatch(r"[^\W\d]\w*", axis) and values and is_readable):
                raise ValueError("write each as NAME=V1,V2, such as partitions=10,100")
            pairs += [(axis, own) for own in values]
    return list(dict.fromkeys(pairs))


PARSERS: dict[Syntax | None, Callable[[object], object]] = {
    Syntax.NAME: _lowered,
    Syntax.COUNT: _count,
    Syntax.CLIENTS: _count,
    Syntax.THRESHOLD: _threshold,
    Syntax.SECONDS: _seconds,
    Syntax.SHARE: _share,
    Syntax.MEMORY: _memory,
    Syntax.SIZE: _size,
    Syntax.DURATION: _duration,
    Syntax.SETTINGS: _settings,
    Syntax.ALTERNATIVES: _alternatives,
    Syntax.VARIABLES: _variables,
    Syntax.AXES: _axes,
}
