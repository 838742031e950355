"""This module makes a parser's flags from the declarations in `model.options`.

Their values stay text, because they are checked together with the keys of experiment files.
"""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Collection
from functools import partial

from pgbenchctl.model.options.declaration import Section, declared, flag_of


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
            elif isinstance(default, list):
                add(action="append", metavar=metavar, help=repeatable)
            elif isinstance(default, bool):
                add(action=BooleanOptionalAction if default else "store_true")
            elif metavar:
                add(metavar=metavar)
            else:
                add(action="count", help=repeatable)
