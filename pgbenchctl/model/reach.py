"""Reach is which of the functions that differ between two arms are run by which tests."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import OMITTED_IF_NONE

# Among the patterns of --tests, this word chooses the tests that run changed code.
AFFECTED = "affected"


@dataclass(frozen=True)
class ReachedFunction:
    name: str
    # This is its path within the source.
    file: str
    tests: list[str]


@dataclass(frozen=True)
class Reach:
    """A Reach lists the functions whose code an arm changes, each with the tests that ran it."""

    arm: str
    base: str
    functions: list[ReachedFunction] = field(default_factory=list)
    # This says why the reach could not be found.
    unknown: str | None = field(default=None, metadata=OMITTED_IF_NONE)
    # These tests failed in the pass, so they may reach more than is listed.
    failed_tests: list[str] = field(default_factory=list)

    @property
    def tests(self) -> set[str]:
        """These tests run some changed function."""
        return {test for function in self.functions for test in function.tests}

    @property
    def is_missed(self) -> bool:
        """This is set if no test is known to run any changed function."""
        return bool(self.functions) and not self.tests


@dataclass(frozen=True)
class ReachPair:
    """A ReachPair names an arm and its base."""

    arm: str
    base: str
    # These are the directories of the base's instrumented server and extension, if it needs any.
    base_builds: list[str]


@dataclass(frozen=True)
class ReachRequest:
    """A ReachRequest asks for an untimed pass on instrumented builds, in place of rounds."""

    pairs: list[ReachPair]
    # This is a hash of all that decides what the tests run, apart from the builds.
    key: str
