"""This module makes a parser's flags from the declarations in `model.options`.

Their values stay text, because they are checked together with the keys of experiment files.
"""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from pgbenchctl.model.options.declaration import Section, declared, flag_of

_SPELLINGS = "spellings"


def _note(namespace: Namespace, key: str, spelling: str) -> None:
    vars(namespace).setdefault(_SPELLINGS, {}).setdefault(key, []).append(spelling)


class SingleValue(Action):
    """A SingleValue flag keeps its last value, and notes each one that it is given."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        setattr(namespace, self.dest, value)
        _note(namespace, self.dest, f"{self.option_strings[-1]} {value}")


class _Switch(BooleanOptionalAction):
    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        super().__call__(parser, namespace, value, flag)
        _note(namespace, self.dest, str(flag))


def take_repeats(namespace: Namespace) -> Iterator[str]:
    """Yield a sentence on each flag that was given different values, and drop the notes."""
    for spellings in vars(namespace).pop(_SPELLINGS, {}).values():
        if overruled := [spelling for spelling in spellings if spelling != spellings[-1]]:
            yield f"{spellings[-1]} counts, since it comes after {' and '.join(overruled)}."


def _build(cflags: str) -> dict[str, str]:
    return {"cflags": cflags}


def add_options(parser: ArgumentParser, *kinds: type, without: Collection[str] = ()) -> None:
    """Add a flag for each option that these classes declare."""
    groups = {section: parser.add_argument_group(section) for section in Section}
    for kind in kinds:
        defaults = kind()
        for key, option in declared(kind).items():
            if option.section is None or key in without:
                continue
            names = [f"-{option.letter}", flag_of(key)] if option.letter else [flag_of(key)]
            add = partial(groups[option.section].add_argument, *names, help=option.help)
            default, metavar = getattr(defaults, key), option.value.placeholder
            repeatable = f"{option.help}; repeatable"
            if key == "cflags":
                # It shares one list with --build, so that the first of either is the base.
                add(dest="build", type=_build, action="append", metavar=metavar, help=repeatable)
            elif isinstance(default, list) or option.value.makes_an_axis:
                add(action="append", metavar=metavar, help=repeatable)
            elif isinstance(default, bool):
                add(action=_Switch if default else "store_true")
            elif metavar:
                add(action=SingleValue, metavar=metavar)
            else:
                add(action="count", help=repeatable)
