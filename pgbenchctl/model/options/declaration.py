"""These types declare an option. Its flag, its help and its checks are all made from that."""

import inspect
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from pgbenchctl.model.codec import TextEnum

T = TypeVar("T")


class Section(TextEnum):
    """A Section is a heading of --help. They are printed in this order."""

    ARMS = "arms"
    COMPILING = "compiling"
    OWN_SQL = "your own SQL"
    QUERIES = "suite files and --queries"
    PGBENCH = "pgbench"
    WORKLOAD = "workload"
    INSERT = "Insert Benchmark"
    METHOD = "method"
    PLACES = "places"
    REPORT = "report"
    EXPLAIN = "explain"
    HOSTS = "hosts, as in Ansible"


class Syntax(Enum):
    """A Syntax is a way to write a value, beyond what its type allows anyway."""

    NAME = auto()  # in any case of letters
    ANY_TEXT = auto()  # even empty, or on several lines
    COUNT = auto()  # 1_000_000, 1,000,000 or 1M; where several may be given, also 100,2000
    CLIENTS = auto()  # the same, but 16,128 is two counts
    THRESHOLD = auto()  # 0.95, or 5% for the same
    SECONDS = auto()  # 10, 10s, 500ms or 2m
    SHARE = auto()  # 2% or 0.02
    MEMORY = auto()  # 1GB
    SIZE = auto()  # the same, but as small as 0
    DURATION = auto()  # 90s, 20m or 1h30m, but no less than 30s
    SETTINGS = auto()  # NAME=VALUE, for PostgreSQL
    ALTERNATIVES = auto()  # the same, but a name may have several values
    VARIABLES = auto()  # NAME=VALUE, for the user's SQL
    AXES = auto()  # NAME=V1,V2


@dataclass(frozen=True)
class Value:
    """A Value says how an option's value is written, and what its limits are."""

    # This stands for the value in --help. A number without one is how often its flag is given.
    placeholder: str = ""
    syntax: Syntax | None = None
    # `least` and `most` are allowed themselves, but `above` and `below` are not.
    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None
    may_be_empty_list: bool = True
    # Several values of such an option make an axis, as --each does.
    makes_an_axis: bool = False
    # This is shown when the value is refused.
    hint: str | None = None


def count(least: int = 1, most: int = 2**30) -> Value:
    return Value("N", Syntax.COUNT, least=least, most=most)


@dataclass(frozen=True)
class Only:
    """Only lists the engines that take an option. The others refuse it."""

    engines: tuple[str, ...]
    # Without a hint, the refusal says how to choose one of these engines.
    hint: str | None = None


@dataclass(frozen=True)
class Option:
    value: Value
    # Without a section, the option is a key of experiment files but gets no flag from here.
    section: Section | None
    help: str
    only: Only | None
    # Each of these flags cancels this key in an experiment file, which would otherwise outrank it.
    yields_to: tuple[str, ...]
    # This is the short form of the flag, such as the i of -i.
    letter: str


def option(
    default: T,
    value: Value | None = None,
    section: Section | None = None,
    help: str = "",
    *,
    only: Only | None = None,
    yields_to: tuple[str, ...] = (),
    letter: str = "",
) -> T:
    """Return the dataclass field that declares an option."""
    declaration = Option(value or Value(), section, help, only, yields_to, letter)
    return field(default_factory=lambda: copy(default), metadata={"option": declaration})


def declared(kind: type) -> dict[str, Option]:
    """Return the options of a class by their keys: its own first, and then its parents'."""
    return {
        key: member.metadata["option"]
        for owner in kind.__mro__
        for key, member in vars(owner).get("__dataclass_fields__", {}).items()
        if "option" in member.metadata and key in inspect.get_annotations(owner)
    }


def flag_of(key: str) -> str:
    return "--" + key.replace("_", "-")


def words_of(values: Mapping[str, object]) -> list[str]:
    """Return the flags that would give the options these values."""
    words = []
    for key, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, bool):
                words.append(flag_of(key if item else f"no_{key}"))
            elif isinstance(item, dict):
                # Each value of --cflags is kept as a build.
                words += words_of(item)
            else:
                words += [flag_of(key), str(item)]
    return words
