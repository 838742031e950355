"""This module chooses tests by the patterns of --tests."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.reach import AFFECTED
from pgbenchctl.model.suite.base import Test

T = TypeVar("T", bound=Test)

# A pattern may leave out such endings as those of read-only_range=10 and qr100.L1.
_ENDING = re.compile(r"_range=.*|(?<=\d)\.L?\d+$")


def _matches(test: Test, pattern: str) -> bool:
    names = (test.name, *test.other_names, _ENDING.sub("", test.name), test.group)
    return any(fnmatchcase(name.lower(), pattern.strip().lower()) for name in names)


def is_chosen(test: Test, patterns: list[str]) -> bool:
    return not patterns or any(_matches(test, pattern) for pattern in patterns)


def asks_for_affected(tests: Sequence[Test], patterns: list[str]) -> bool:
    """Tell if the patterns have the word `affected`, and no test or group has that name."""
    return AFFECTED in patterns and not any(_matches(test, AFFECTED) for test in tests)


def chosen_tests(tests: Sequence[T], request: Request) -> tuple[T, ...]:
    """Return the tests that were asked for. Refuse a pattern that matches none."""
    suite, patterns = request.options.suite, request.options.tests
    if asks_for_affected(tests, patterns):
        # Those are known only later, and are then chosen from among these.
        patterns = [pattern for pattern in patterns if pattern != AFFECTED]
    for pattern in patterns:
        if not any(_matches(test, pattern) for test in tests):
            index = request.options.tests.index(pattern)
            known = [test.group for test in tests] + [test.name for test in tests]
            raise InputError(
                f"{request.origin('tests', index)}: {suite} has no test or group {pattern}",
                suggest(pattern, dict.fromkeys(known)),
            )
    return tuple(test for test in tests if is_chosen(test, patterns))
