"""This module decides which arms take a setup's locale and encoding."""

import re
import shlex
from collections.abc import Iterator

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.suites.setups.model import SourceDatabase
from pgbenchctl.wording import listed

_CHOOSES_A_LOCALE = re.compile(r"--(no-locale|locale|lc-collate|lc-ctype|icu-|builtin-locale)")
_CHOOSES_AN_ENCODING = re.compile(r"--encoding|-E")


def _has_own(arm: Arm, choice: re.Pattern[str]) -> bool:
    return any(map(choice.match, arm.initdb_args))


def adopted(source: SourceDatabase, arm: Arm) -> tuple[str, ...]:
    # A part of one locale would not fit the rest of another, nor would its encoding.
    if _has_own(arm, _CHOOSES_A_LOCALE):
        return ()
    if _has_own(arm, _CHOOSES_AN_ENCODING):
        return tuple(word for word in source.initdb_args if not _CHOOSES_AN_ENCODING.match(word))
    return source.initdb_args


def sentences(source: SourceDatabase, arms: list[Arm]) -> Iterator[str]:
    if options := max((shlex.join(adopted(source, arm)) for arm in arms), key=len):
        yield f"Adopted from {source.locale_file}: the locale and encoding, as initdb's {options}."
    if own := [arm.name for arm in arms if adopted(source, arm) != source.initdb_args]:
        yield (
            f"On {listed(own)}, --initdb-args wins over the locale or encoding of "
            f"{source.locale_file}, so plans may differ from the source's."
        )
    if source.file_without_locale and not all(_has_own(arm, _CHOOSES_A_LOCALE) for arm in arms):
        yield (
            f"{source.file_without_locale} does not state its locale, so text sorts as in C, "
            "where an index also serves LIKE 'abc%'. For the source's plans, dump it with "
            "--create or --format=custom, which also keep its settings; or give "
            "--initdb-args=--locale=NAME."
        )
